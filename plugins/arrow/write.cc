#include "plugin.h"

#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

namespace
{

class sink_stream : public arrow::io::OutputStream
{
  public:
    sink_stream(arrow_sink *sink, void *data) : sink_(sink), data_(data)
    {
    }

    arrow::Status Write(const void *bytes, int64_t count) override
    {
        written_ += count;
        return closed() || sink_(data_, bytes, count) ? arrow::Status::OK()
                                                      : arrow::Status::IOError("the write failed");
    }
    arrow::Status Close() override
    {
        sink_ = nullptr;
        return arrow::Status::OK();
    }
    bool closed() const override
    {
        return sink_ == nullptr;
    }
    arrow::Result<int64_t> Tell() const override
    {
        return written_;
    }

  private:
    arrow_sink *sink_;
    void *data_;
    int64_t written_ = 0;
};

} // namespace

struct arrow_writer {
    std::shared_ptr<arrow::Schema> schema;
    std::shared_ptr<arrow::io::OutputStream> stream;
    std::unique_ptr<parquet::arrow::FileWriter> parquet;
    std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc;
};

arrow_writer *start_writing(bool parquet, ArrowSchema *fields, arrow_sink *sink, void *data,
                            arrow_fault *fault)
{
    std::unique_ptr<arrow_writer> writer;
    bool started = succeeds(fault, [&] {
        writer = std::make_unique<arrow_writer>();
        writer->stream = std::make_shared<sink_stream>(sink, data);
        ARROW_ASSIGN_OR_RAISE(writer->schema, arrow::ImportSchema(fields));
        if (!parquet)
            return arrow::ipc::MakeFileWriter(writer->stream, writer->schema).Value(&writer->ipc);
        auto pages = parquet::WriterProperties::Builder()
                         .compression(arrow::Compression::SNAPPY)
                         ->enable_page_checksum()
                         ->build();
        return parquet::arrow::FileWriter::Open(*writer->schema, arrow::default_memory_pool(), writer->stream,
                                                pages)
            .Value(&writer->parquet);
    });
    return started ? writer.release() : nullptr;
}

bool write_batch(arrow_writer *writer, ArrowArray *batch, arrow_fault *fault)
{
    return succeeds(fault, [&] {
        ARROW_ASSIGN_OR_RAISE(auto rows, arrow::ImportRecordBatch(batch, writer->schema));
        return writer->parquet ? writer->parquet->WriteRecordBatch(*rows)
                               : writer->ipc->WriteRecordBatch(*rows);
    });
}

bool finish_writing(arrow_writer *writer, arrow_fault *fault)
{
    return succeeds(fault, [&] { return writer->parquet ? writer->parquet->Close() : writer->ipc->Close(); });
}

/* A writer that is destroyed adds its footer, which would make a cut result in a pipe look whole. */
void discard_writer(arrow_writer *writer)
{
    if (writer)
        (void)writer->stream->Close();
    delete writer;
}
