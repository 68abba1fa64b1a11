// Classifies the pictures named on the command line, or the bundled sample.

#include <cnn/cnn.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  cnn::DatasetOptions files{.images = {argv + 1, argv + argc}};
  if (files.images.empty()) files.images = {cnn::bundled::sample()};

  const cnn::Model model = cnn::Model::bundled();
  const cnn::Dataset dataset = cnn::open_dataset(files, model);
  cnn::Session session(model, {.expected_images = dataset.images->size()});
  const cnn::Results results = session.classify(*dataset.images);

  for (const auto& [label, confidence] : results.predictions) {
    std::cout << model.class_names()[label] << ' ' << confidence << '\n';
  }
  if (const auto accuracy = dataset.accuracy(results))
    std::cout << "Accuracy: " << *accuracy << '\n';
} catch (const cnn::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
