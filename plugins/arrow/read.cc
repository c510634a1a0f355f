#include "plugin.h"

#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include <algorithm>

namespace
{

constexpr int64_t BATCH_ROWS = 1 << 22; /* so that memory follows the cells, not what the footer claims */
constexpr int64_t BUFFER_BYTES = 1 << 20;

struct opened_file : arrow_file {
    std::string path;
    std::shared_ptr<arrow::Schema> schema;
    std::shared_ptr<parquet::FileMetaData> footer;
    bool is_stream = false; /* of IPC, which has no footer, and so is read at once */
    arrow::RecordBatchVector batches;
    std::vector<const char *> all_names;
    std::vector<int64_t> all_rows;
};

arrow::Result<std::unique_ptr<parquet::arrow::FileReader>>
parquet_reader(const opened_file &file, parquet::ArrowReaderProperties arrays)
{
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();
    pages.set_buffer_size(BUFFER_BYTES);
    pages.set_page_checksum_verification(true);
    arrays.set_pre_buffer(false);
    arrays.set_arrow_extensions_enabled(true);
    arrays.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    ARROW_RETURN_NOT_OK(builder.OpenFile(file.path, false, pages, file.footer));
    return builder.properties(arrays)->Build();
}

arrow::ipc::IpcReadOptions ipc_options(std::vector<int> fields)
{
    arrow::ipc::IpcReadOptions options;
    options.use_threads = false;
    options.included_fields = std::move(fields);
    return options;
}

arrow::Status describe_parquet(opened_file &file)
{
    ARROW_ASSIGN_OR_RAISE(auto reader, parquet_reader(file, parquet::ArrowReaderProperties()));
    file.footer = reader->parquet_reader()->metadata();
    for (int group = 0; group < file.footer->num_row_groups(); group++)
        file.all_rows.push_back(file.footer->RowGroup(group)->num_rows());
    return reader->GetSchema(&file.schema);
}

arrow::Status describe_ipc(opened_file &file)
{
    ARROW_ASSIGN_OR_RAISE(auto input, arrow::io::ReadableFile::Open(file.path));
    ARROW_ASSIGN_OR_RAISE(auto magic, input->ReadAt(0, 6));
    file.is_stream = magic->ToString() != "ARROW1";
    file.all_rows = {0};
    if (!file.is_stream) {
        ARROW_ASSIGN_OR_RAISE(auto reader, arrow::ipc::RecordBatchFileReader::Open(input, ipc_options({})));
        file.schema = reader->schema();
        return reader->CountRows().Value(file.all_rows.data());
    }
    ARROW_ASSIGN_OR_RAISE(int64_t size, input->GetSize());
    ARROW_ASSIGN_OR_RAISE(auto bytes, input->ReadAt(0, size));
    static const std::string END("\xff\xff\xff\xff\0\0\0\0", 8);
    if (!std::string_view(*bytes).ends_with(END))
        return arrow::Status::Invalid("the stream lacks the mark of its end");
    arrow::io::BufferReader whole(bytes);
    ARROW_ASSIGN_OR_RAISE(auto reader, arrow::ipc::RecordBatchStreamReader::Open(&whole, ipc_options({})));
    file.schema = reader->schema();
    ARROW_ASSIGN_OR_RAISE(file.batches, reader->ToRecordBatches());
    for (const auto &batch : file.batches)
        if (__builtin_add_overflow(file.all_rows[0], batch->num_rows(), file.all_rows.data()))
            return arrow::Status::Invalid("its batches have too many rows");
    return arrow::Status::OK();
}

/* Then the indices come as they are stored. For other pages, Arrow would build a dictionary of its own. */
bool has_only_indices(const parquet::ColumnChunkMetaData &chunk)
{
    auto is_index = [](parquet::Encoding::type encoding) {
        return encoding == parquet::Encoding::RLE_DICTIONARY ||
               encoding == parquet::Encoding::PLAIN_DICTIONARY;
    };
    for (const auto &pages : chunk.encoding_stats())
        if (pages.page_type != parquet::PageType::DICTIONARY_PAGE && !is_index(pages.encoding))
            return false;
    return chunk.type() == parquet::Type::BYTE_ARRAY && std::ranges::any_of(chunk.encodings(), is_index);
}

/* Calls `next` for batches of one field until they have the rows. */
template <typename Next> arrow::Result<arrow::ArrayVector> take_rows(int64_t rows, Next next)
{
    arrow::ArrayVector pieces;
    while (rows > 0) {
        ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Array> piece, next());
        if (!piece)
            return arrow::Status::Invalid("it has fewer rows than it says");
        ARROW_RETURN_NOT_OK(piece->Validate());
        pieces.push_back(piece->Slice(0, rows));
        rows -= pieces.back()->length();
    }
    return pieces;
}

arrow::Result<arrow::ArrayVector> read_parquet(const opened_file &file, int group, int field, int64_t rows)
{
    const parquet::SchemaDescriptor *columns = file.footer->schema();
    int leaf = 0;
    while (leaf < columns->num_columns() &&
           columns->GetColumnRoot(leaf) != columns->group_node()->field(field).get())
        leaf++;
    parquet::ArrowReaderProperties arrays;
    arrays.set_batch_size(std::min(rows, BATCH_ROWS));
    arrays.set_read_dictionary(leaf, has_only_indices(*file.footer->RowGroup(group)->ColumnChunk(leaf)));
    ARROW_ASSIGN_OR_RAISE(auto reader, parquet_reader(file, arrays));
    ARROW_ASSIGN_OR_RAISE(auto batches, reader->GetRecordBatchReader({group}, {leaf}));
    return take_rows(rows, [&]() -> arrow::Result<std::shared_ptr<arrow::Array>> {
        ARROW_ASSIGN_OR_RAISE(auto batch, batches->Next());
        return batch ? batch->column(0) : nullptr;
    });
}

arrow::Result<arrow::ArrayVector> read_ipc(const opened_file &file, int field, int64_t rows)
{
    std::shared_ptr<arrow::ipc::RecordBatchFileReader> reader;
    if (!file.is_stream) {
        ARROW_ASSIGN_OR_RAISE(auto input, arrow::io::ReadableFile::Open(file.path));
        ARROW_ASSIGN_OR_RAISE(reader, arrow::ipc::RecordBatchFileReader::Open(input, ipc_options({field})));
    }
    int count = reader ? reader->num_record_batches() : static_cast<int>(file.batches.size());
    int done = 0;
    const arrow::ArrayData *checked = nullptr; /* batches share their dictionary */
    return take_rows(rows, [&]() -> arrow::Result<std::shared_ptr<arrow::Array>> {
        if (done == count)
            return nullptr;
        ARROW_ASSIGN_OR_RAISE(auto batch, reader ? reader->ReadRecordBatch(done++) : file.batches[done++]);
        auto piece = batch->column(reader ? 0 : field);
        bool has_offsets =
            piece->type_id() == arrow::Type::DICTIONARY || !arrow::is_fixed_width(piece->type_id());
        if (has_offsets && (!checked || checked != piece->data()->dictionary.get()))
            ARROW_RETURN_NOT_OK(piece->ValidateFull());
        checked = piece->data()->dictionary.get();
        return piece;
    });
}

bool is_any_list(const arrow::DataType &type)
{
    return type.id() != arrow::Type::MAP && (arrow::is_list(type.id()) || arrow::is_list_view(type.id()));
}

bool has_parts(const arrow::DataType &type)
{
    return type.id() == arrow::Type::EXTENSION
               ? has_parts(*static_cast<const arrow::ExtensionType &>(type).storage_type())
               : arrow::is_nested(type.id());
}

arrow::Result<std::shared_ptr<arrow::Array>> read_cells(const opened_file &file, int group, int field,
                                                        int64_t rows)
{
    const arrow::DataType &type = *file.schema->field(field)->type();
    if (has_parts(is_any_list(type) ? *type.field(0)->type() : type))
        return arrow::MakeArrayOfNull(arrow::struct_({}), rows);
    ARROW_ASSIGN_OR_RAISE(auto pieces,
                          file.footer ? read_parquet(file, group, field, rows) : read_ipc(file, field, rows));
    ARROW_ASSIGN_OR_RAISE(auto cells, pieces.size() == 1 ? pieces[0] : arrow::Concatenate(pieces));
    if (is_any_list(type))
        return arrow::compute::Cast(*cells, arrow::large_list(cells->type()->field(0)));
    return cells;
}

} // namespace

arrow_file *open_file(const char *path, bool parquet, arrow_fault *fault)
{
    std::unique_ptr<opened_file> file;
    bool opened = succeeds(fault, [&] {
        file = std::make_unique<opened_file>();
        file->path = path;
        ARROW_RETURN_NOT_OK(parquet ? describe_parquet(*file) : describe_ipc(*file));
        for (const auto &field : file->schema->fields())
            file->all_names.push_back(field->name().c_str());
        static_cast<arrow_file &>(*file) = {file->schema->num_fields(),
                                            static_cast<int32_t>(file->all_rows.size()),
                                            file->all_names.data(), file->all_rows.data()};
        return arrow::Status::OK();
    });
    return opened ? file.release() : nullptr;
}

void close_file(arrow_file *file)
{
    delete static_cast<opened_file *>(file);
}

bool read_field(const arrow_file *file, int32_t group, int32_t field, int64_t rows, ArrowSchema *type,
                ArrowArray *cells, arrow_fault *fault)
{
    return succeeds(fault, [&] {
        ARROW_ASSIGN_OR_RAISE(auto array,
                              read_cells(*static_cast<const opened_file *>(file), group, field, rows));
        return arrow::ExportArray(*array, cells, type);
    });
}
