// ./translate text.onnx < lines. It needs only onnxruntime.
#include <onnxruntime_cxx_api.h>

#include <cstdlib>
#include <iostream>
#include <string>

std::string translate(Ort::Session& session, std::string text) {
  const int64_t shape[] = {1, static_cast<int64_t>(text.size())};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const auto input = Ort::Value::CreateTensor(memory, reinterpret_cast<uint8_t*>(text.data()), text.size(), shape, 2);
  const char *input_name = "text", *output_name = "translation";
  const auto outputs = session.Run(Ort::RunOptions{}, &input_name, &input, 1, &output_name, 1);
  const std::string padded(outputs[0].GetTensorData<char>(), outputs[0].GetTensorTypeAndShapeInfo().GetElementCount());
  return padded.substr(0, padded.find('\0'));
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: translate text.onnx < lines");
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  const Ort::Env environment;
  Ort::Session session(environment, argv[1], Ort::SessionOptions{});
  for (std::string line; std::getline(std::cin, line);) std::cout << translate(session, line) << std::endl;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
