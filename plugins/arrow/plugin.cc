#include "plugin.h"

#include <arrow/memory_pool.h>

static void return_memory()
{
    arrow::default_memory_pool()->ReleaseUnused();
}

extern "C" __attribute__((visibility("default")))
const arrow_plugin sparsum_arrow_plugin = {open_file,     close_file,  read_fields,    return_memory,
                                           start_writing, write_batch, finish_writing, discard_writer};
