#include "libexec/load/load_inputs.h"

#include <algorithm>

#include "libstore/base/error.h"

namespace stele {

LoadInputs::LoadInputs(const LoadRequest& request, LoadProgress& progress)
    : request_(request), progress_(progress), options_(request.csv) {
  options_.known_to_be_csv = request.format.has_value();
  if (request.batch) options_.earlier_clues = request.batch->memory->clues;
}

LocalInput& LoadInputs::Input(size_t number) {
  if (number < inputs_.size()) return inputs_[number];
  const auto observe = [this, number](std::string_view bytes) {
    if (number < observed_inputs_) return;
    progress_.bytes += bytes.size();
    if (request_.label) fingerprint_.Add(bytes);
  };
  return inputs_.emplace_back(
      request_.inputs[number],
      LocalInputOptions{request_.encoding, is_read_twice_, observe,
                        request_.batch ? std::optional(request_.batch->text) : std::nullopt,
                        request_.open_input});
}

void LoadInputs::EndPass(size_t number) {
  LocalInput& input = Input(number);
  if (number == observed_inputs_) {
    if (request_.label) input.ObserveRest();
    progress_.bytes += input.unobserved_bytes();
    fingerprint_.EndFile();
    ++observed_inputs_;
  }
  input.Close();
}

FoundColumns LoadInputs::Survey(FoundColumns::Purpose purpose, const CsvOptions& options) {
  is_read_twice_ = true;
  for (LocalInput& input : inputs_) input.ExpectRereading();
  FoundColumns found(purpose);
  for (size_t number = 0; number < size(); ++number) {
    LocalInput& input = Input(number);
    found.Add(input.name(), ChooseInputFormat(request_.format, input).find_columns(input, options));
    EndPass(number);
  }
  return found;
}

const FoundColumns& LoadInputs::Columns(FoundColumns::Purpose purpose) {
  if (!columns_) columns_ = Survey(purpose, options_);
  return *columns_;
}

std::vector<FoundColumn> LoadInputs::Fields(const std::vector<std::string>& names) {
  const FoundColumns& found = Columns(FoundColumns::Purpose::kQuery);
  std::vector<FoundColumn> fields;
  if (options_.header != false && std::ranges::any_of(names, [&](const std::string& name) {
        return found.Find(name).has_value();
      })) {
    for (const std::string& name : names) {
      const std::optional<size_t> position = found.Find(name);
      fields.push_back(position ? found.columns()[*position] : FoundColumn{name, {}});
    }
    return fields;
  }
  is_by_position_ = true;
  CsvOptions without_header = options_;
  without_header.header = false;
  fields = options_.header ? found.columns()
                           : Survey(FoundColumns::Purpose::kQuery, without_header).columns();
  // A first line that changes its columns' types is no row.
  const auto type_of = [](const FoundColumn& column) { return column.guess.type(); };
  if (!std::ranges::equal(fields, found.columns(), {}, type_of, type_of)) {
    Fail(ErrorCode::kBadInput,
         "{}: the header has none of the names in --columns; pass --skip-lines 1 to put them in "
         "its place, or --no-header if it is a row",
         Input(0).name());
  }
  fields.resize(names.size());
  for (size_t i = 0; i < names.size(); ++i) fields[i].name = names[i];
  return fields;
}

void LoadInputs::Read(size_t number, const InputTarget& target, const BatchSink& sink,
                      InputSummary& summary) {
  LocalInput& input = Input(number);
  const InputFormat& format = ChooseInputFormat(request_.format, input);
  if (columns_ && !is_by_position_) {
    columns_->Read(number, format, input, target, options_, sink, summary);
  } else {
    format.read(input, target, options_, sink, summary);
  }
  EndPass(number);
}

std::string LoadInputs::Fingerprint() {
  while (observed_inputs_ < size()) EndPass(observed_inputs_);
  return fingerprint_.Finish();
}

}  // namespace stele
