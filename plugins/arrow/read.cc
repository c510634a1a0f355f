#include "plugin.h"

#include <arrow/array/array_dict.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <span>

namespace
{

constexpr int64_t BATCH_ROWS = 1 << 22; /* so that memory follows the cells, not what the footer claims */
constexpr int64_t BUFFER_BYTES = 1 << 20;

struct opened_file : arrow_file {
    std::string path, pandas_note;
    std::vector<int> leaves; /* of Parquet: the first column of each field */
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
    const parquet::SchemaDescriptor *columns = file.footer->schema();
    file.leaves.assign(columns->group_node()->field_count(), 0);
    for (int leaf = columns->num_columns() - 1; leaf >= 0; leaf--)
        file.leaves.at(columns->group_node()->FieldIndex(*columns->GetColumnRoot(leaf))) = leaf;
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

arrow::Status add_piece(arrow::ArrayVector &pieces, const std::shared_ptr<arrow::Array> &piece, int64_t rows)
{
    ARROW_RETURN_NOT_OK(piece->Validate());
    pieces.push_back(piece->Slice(0, rows));
    return arrow::Status::OK();
}

/* The dictionaries of several batches can together outgrow a narrow index. */
arrow::Status hand_over(arrow::ArrayVector pieces, const arrow_wish &wish)
{
    for (auto &piece : pieces)
        if (pieces.size() > 1 && piece->type_id() == arrow::Type::DICTIONARY) {
            auto wide = arrow::dictionary(arrow::int32(), piece->data()->dictionary->type);
            ARROW_ASSIGN_OR_RAISE(piece, arrow::compute::Cast(*piece, wide));
        }
    ARROW_ASSIGN_OR_RAISE(auto cells, pieces.size() == 1 ? pieces[0] : arrow::Concatenate(pieces));
    if (is_any_list(*cells->type())) {
        ARROW_ASSIGN_OR_RAISE(cells,
                              arrow::compute::Cast(*cells, arrow::large_list(cells->type()->field(0))));
    }
    return arrow::ExportArray(*cells, wish.cells, wish.type);
}

arrow::Status too_short()
{
    return arrow::Status::Invalid("it has fewer rows than it says");
}

arrow::Status read_parquet(const opened_file &file, int group, int64_t rows,
                           const std::vector<arrow_wish> &wishes)
{
    parquet::ArrowReaderProperties arrays;
    arrays.set_batch_size(std::min(rows, BATCH_ROWS));
    auto chunks = file.footer->RowGroup(group);
    for (const arrow_wish &wish : wishes)
        arrays.set_read_dictionary(file.leaves[wish.field],
                                   has_only_indices(*chunks->ColumnChunk(file.leaves[wish.field])));
    ARROW_ASSIGN_OR_RAISE(auto reader, parquet_reader(file, arrays));
    for (const arrow_wish &wish : wishes) {
        ARROW_ASSIGN_OR_RAISE(auto batches, reader->GetRecordBatchReader({group}, {file.leaves[wish.field]}));
        arrow::ArrayVector pieces;
        for (int64_t left = rows; left > 0; left -= pieces.back()->length()) {
            ARROW_ASSIGN_OR_RAISE(auto batch, batches->Next());
            ARROW_RETURN_NOT_OK(batch ? add_piece(pieces, batch->column(0), left) : too_short());
        }
        ARROW_RETURN_NOT_OK(hand_over(pieces, wish));
    }
    return arrow::Status::OK();
}

/* A file's batches then have only the fields that are wished for, in rising order. */
arrow::Result<arrow::RecordBatchVector> ipc_batches(const opened_file &file, int64_t rows,
                                                    const std::vector<int> &fields)
{
    if (file.is_stream)
        return file.batches;
    ARROW_ASSIGN_OR_RAISE(auto input, arrow::io::ReadableFile::Open(file.path));
    ARROW_ASSIGN_OR_RAISE(auto reader, arrow::ipc::RecordBatchFileReader::Open(input, ipc_options(fields)));
    arrow::RecordBatchVector batches;
    for (int at = 0; rows > 0 && at < reader->num_record_batches(); at++) {
        ARROW_ASSIGN_OR_RAISE(batches.emplace_back(), reader->ReadRecordBatch(at));
        rows -= std::max<int64_t>(batches.back()->num_rows(), 0);
    }
    return batches;
}

/* Offsets and indices. A dictionary that the last batch has too is not checked again. */
arrow::Status check_contents(const arrow::Array &piece, const arrow::Array *last)
{
    if (piece.type_id() != arrow::Type::DICTIONARY)
        return arrow::is_fixed_width(piece.type_id()) ? arrow::Status::OK() : piece.ValidateFull();
    if (!last || last->data()->dictionary != piece.data()->dictionary)
        return piece.ValidateFull();
    ARROW_RETURN_NOT_OK(piece.Validate());
    const auto &coded = static_cast<const arrow::DictionaryArray &>(piece);
    return arrow::DictionaryArray::FromArrays(piece.type(), coded.indices(), coded.dictionary()).status();
}

arrow::Status read_ipc(const opened_file &file, int64_t rows, const std::vector<arrow_wish> &wishes)
{
    std::vector<int> fields;
    for (const arrow_wish &wish : wishes)
        fields.push_back(wish.field);
    std::ranges::sort(fields);
    ARROW_ASSIGN_OR_RAISE(auto batches, ipc_batches(file, rows, fields));
    for (const arrow_wish &wish : wishes) {
        int place = file.is_stream
                        ? wish.field
                        : static_cast<int>(std::ranges::lower_bound(fields, wish.field) - fields.begin());
        arrow::ArrayVector pieces;
        for (int64_t left = rows; left > 0; left -= pieces.back()->length()) {
            if (pieces.size() == batches.size())
                return too_short();
            auto piece = batches[pieces.size()]->column(place);
            ARROW_RETURN_NOT_OK(check_contents(*piece, pieces.empty() ? nullptr : pieces.back().get()));
            ARROW_RETURN_NOT_OK(add_piece(pieces, piece, left));
        }
        ARROW_RETURN_NOT_OK(hand_over(pieces, wish));
    }
    return arrow::Status::OK();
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
        if (file->schema->metadata())
            file->pandas_note = file->schema->metadata()->Get("pandas").ValueOr("");
        static_cast<arrow_file &>(*file) = {
            file->schema->num_fields(), static_cast<int32_t>(file->all_rows.size()), file->all_names.data(),
            file->all_rows.data(), file->pandas_note.c_str()};
        return arrow::Status::OK();
    });
    return opened ? file.release() : nullptr;
}

void close_file(arrow_file *file)
{
    delete static_cast<opened_file *>(file);
}

bool read_fields(const arrow_file *given, int32_t group, int64_t rows, const arrow_wish *wishes,
                 int32_t count, arrow_fault *fault)
{
    const auto &file = *static_cast<const opened_file *>(given);
    return succeeds(fault, [&] {
        std::vector<arrow_wish> flat;
        for (const arrow_wish &wish : std::span(wishes, count)) {
            const arrow::DataType &type = *file.schema->field(wish.field)->type();
            if (!has_parts(is_any_list(type) ? *type.field(0)->type() : type)) {
                flat.push_back(wish);
                continue;
            }
            ARROW_ASSIGN_OR_RAISE(auto nulls, arrow::MakeArrayOfNull(arrow::struct_({}), rows));
            ARROW_RETURN_NOT_OK(hand_over({nulls}, wish));
        }
        return flat.empty()  ? arrow::Status::OK()
               : file.footer ? read_parquet(file, group, rows, flat)
                             : read_ipc(file, rows, flat);
    });
}
