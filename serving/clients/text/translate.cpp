// ./translate text.onnx < lines. It needs only onnxruntime.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

// The code of each bit of the output `warnings`, from the lowest on.
const std::vector<std::string> kWarnings = {"cut",    "limit",      "repeats",      "number",  "forced",
                                            "unsure", "unreadable", "untranslated", "too_long",
                                            "no_language"};

struct Translation {
  std::string text;
  std::string warnings;  // codes, joined by commas
};

// A text may have many lines.
std::vector<Translation> translate(Ort::Session& session, const std::vector<std::string>& texts) {
  size_t width = 1;
  for (const auto& text : texts) width = std::max(width, text.size());
  std::vector<uint8_t> bytes(texts.size() * width);
  for (size_t row = 0; row < texts.size(); ++row) std::copy(texts[row].begin(), texts[row].end(), &bytes[row * width]);
  const int64_t shape[] = {static_cast<int64_t>(texts.size()), static_cast<int64_t>(width)};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const auto input = Ort::Value::CreateTensor(memory, bytes.data(), bytes.size(), shape, 2);
  const char *input_name = "text", *output_names[] = {"translation", "warnings"};
  const auto outputs = session.Run(Ort::RunOptions{}, &input_name, &input, 1, output_names, 2);

  const auto length = outputs[0].GetTensorTypeAndShapeInfo().GetShape()[1];
  std::vector<Translation> found(texts.size());
  for (size_t row = 0; row < texts.size(); ++row) {
    auto& [text, warnings] = found[row];
    const char* start = outputs[0].GetTensorData<char>() + row * length;
    text.assign(start, std::find(start, start + length, '\0'));
    for (size_t bit = 0; bit < kWarnings.size(); ++bit)
      if (outputs[1].GetTensorData<int32_t>()[row] >> bit & 1) warnings += (warnings.empty() ? "" : ",") + kWarnings[bit];
  }
  return found;
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: translate text.onnx < lines");
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  const Ort::Env environment;
  Ort::Session session(environment, argv[1], Ort::SessionOptions{});
  size_t number = 1;
  for (std::string line; std::getline(std::cin, line); ++number) {
    if (!line.empty() && line.back() == '\r') line.pop_back();
    const auto [text, warnings] = translate(session, {line})[0];
    std::cout << text << std::endl;
    if (!warnings.empty()) std::cerr << "warning: line " << number << ": " << warnings << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
