/* Parquet and Arrow IPC, by the Arrow C++ that pyarrow's wheel brings. No work goes to Arrow's own threads.
 */
#pragma once

#include <arrow/status.h>

#include <cstdio>
#include <exception>
#include <new>

extern "C" {
#include "io/plugins/arrow_plugin.h"
}

arrow_file *open_file(const char *path, bool parquet, arrow_fault *fault);
void close_file(arrow_file *file);
bool read_fields(const arrow_file *file, int32_t group, int64_t rows, const arrow_wish *wishes, int32_t count,
                 arrow_fault *fault);

arrow_writer *start_writing(bool parquet, ArrowSchema *fields, arrow_sink *sink, void *data,
                            arrow_fault *fault);
bool write_batch(arrow_writer *writer, ArrowArray *batch, arrow_fault *fault);
bool finish_writing(arrow_writer *writer, arrow_fault *fault);
void discard_writer(arrow_writer *writer);

/* Runs a step that returns a status, and lets no exception reach the C that called. */
template <typename Step> bool succeeds(arrow_fault *fault, Step step)
{
    arrow::Status status;
    try {
        status = step();
    } catch (const std::bad_alloc &) {
        status = arrow::Status::OutOfMemory("out of memory");
    } catch (const std::exception &thrown) {
        status = arrow::Status::Invalid(thrown.what());
    }
    fault->out_of_memory = status.IsOutOfMemory();
    std::snprintf(fault->text, sizeof fault->text, "%s", status.message().c_str());
    return status.ok();
}
