#include <limits>

#include "cnn/bundled.hpp"
#include "cnn/dataset.hpp"
#include "core/narrow_float.hpp"
#include "graph/graph.hpp"
#include "io/model/description.hpp"
#include "support/colours.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

const std::vector<float> uneven_weights{1.27F, -0.5F,  0.014F, 0,    0,     0,
                                        -254,  100.9F, 3.1F,   0.1F, -0.0F, 3};

struct WeightFiles : Scratch {
  std::filesystem::path description = write("net.json", colour_description);
  Model model = Model::load(write("net.bin", bytes_of(uneven_weights)), description);

  std::string safetensors() const {
    model.save(*this / "net.safetensors");
    return read_file(*this / "net.safetensors");
  }

  Model load_edited(std::string_view from, std::string_view to) const {
    std::string contents = safetensors();
    return Model::load(write("edited", contents.replace(contents.find(from), from.size(), to)));
  }
};

TEST_CASE_FIXTURE(WeightFiles, "raw weights come back from safetensors byte for byte") {
  const Model standalone = Model::load(write("any-name", safetensors()));
  standalone.save(*this / "back.bin");
  CHECK(read_file(*this / "back.bin") == bytes_of(uneven_weights));
  CHECK(describe(standalone.data()) == describe(model.data()));
}

TEST_CASE_FIXTURE(WeightFiles, "int8 has one scale for each output, and leaves biases alone") {
  model.save(*this / "small.safetensors", WeightType::int8);
  const Model small = Model::load(*this / "small.safetensors");
  const auto& dense = std::get<Dense>(small.data().graph.layers.back().operation);
  const std::vector<double> expected{1.27, -0.5, 0.01, 0, 0, 0, -254, 100, 4};
  for (std::size_t at = 0; at < expected.size(); ++at) {
    CHECK(dense.weights->at(at) == doctest::Approx(expected[at]));
  }
  CHECK(*dense.bias == std::vector<float>{0.1F, 0, 3});
  CHECK_REFUSED(model.save(*this / "small.bin", WeightType::int8), "needs a .safetensors");
  CHECK_FALSE(exists(*this / "small.bin"));
}

TEST_CASE_FIXTURE(WeightFiles, "wrong raw weights are named, with the size expected and found") {
  CHECK_REFUSED(Model::load(*this / "absent.bin"), "absent.bin: cannot open");
  CHECK_REFUSED(Model::load(write("short.bin", "1234"), description),
                "short.bin: expected 48 bytes of float32 weights for this network, found 4");
  CHECK_REFUSED(Model::load(*this / "net.bin"), "expected 60980520 bytes");

  std::vector<float> values = uneven_weights;
  values[4] = std::numeric_limits<float>::quiet_NaN();
  CHECK_REFUSED(Model::load(write("nan.bin", bytes_of(values)), description),
                "nan.bin: layer mix: weight value 4 is nan");
}

TEST_CASE_FIXTURE(WeightFiles, "safetensors that disagree with their header are refused") {
  const std::string whole = safetensors();
  CHECK_REFUSED(Model::load(write("cut", whole.substr(0, whole.size() - 4))),
                "cut: expected 48 bytes of tensors, found 44");
  CHECK_REFUSED(Model::load(write("cut", whole.substr(0, 20))), "truncated");
  CHECK_REFUSED(Model::load(write("huge.safetensors", std::string(16, '\x7F'))), "at most");
  CHECK_REFUSED(load_edited("[3,3]", "[9,1]"), "expected F32 [3, 3] in 36 bytes, found F32 [9, 1]");
  CHECK_REFUSED(load_edited("F32", "I32"), "found I32");
  CHECK_REFUSED(load_edited("[36,48]", "[32,48]"), "overlap");
  CHECK_REFUSED(load_edited("mix.bias", "max.bias"), "no layer uses the tensor");
  CHECK_REFUSED(load_edited("mix.weight", "max.weight"), "no tensor mix.weight");
  CHECK_REFUSED(load_edited("cnn_cifar", "something"), "does not describe its network");
}

TEST_CASE_FIXTURE(WeightFiles, "safetensors may hold 16-bit floats, and leave a bias out") {
  const std::vector<float> weights{1, -2, 0.5, 0, 3, -0.25, 8, 96, -1.5};
  for (const std::string type : {"F16", "BF16"}) {
    std::vector<std::uint16_t> bits(weights.size());
    std::ranges::transform(weights, bits.begin(), type == "F16" ? to_fp16 : to_bf16);
    const std::string header =
        R"({"mix.weight":{"shape":[3,3],"data_offsets":[0,18],"dtype":")" + type + "\"}}";
    const std::string file = bytes_of<std::uint64_t>({header.size()}) + header + bytes_of(bits);
    const Model narrow = Model::load(write("narrow.safetensors", file), description);
    const auto& dense = std::get<Dense>(narrow.data().graph.layers.back().operation);
    CHECK(*dense.weights == weights);
    CHECK(*dense.bias == std::vector<float>(3));
  }
}

TEST_CASE_FIXTURE(WeightFiles, "files of other tools are named, with the way that works") {
  CHECK_REFUSED(Model::load(write("model.pth", "PK\3\4 archive/data.pkl")),
                "model.pth: it is a PyTorch checkpoint. Export the network with torch.onnx");
  CHECK_REFUSED(Model::load(write("net.onnx", "version https://git-lfs")), "a Git LFS pointer");
  CHECK_REFUSED(open_dataset({{write("test_batch", "\x80\2}q\1(U")}}, model),
                "test_batch: it is a Python pickle. For CIFAR-10, take its binary version");
  CHECK_REFUSED(open_dataset({{write("test.parquet", "PAR1 PAR1")}}, model), "a Parquet table");
}

TEST_CASE_FIXTURE(WeightFiles, "class names must be as many as the classes") {
  CHECK_REFUSED((void)model.with_class_names_from(write("names.txt", "a\nb\n")),
                "names.txt: expected 3 class names, found 2");
}

TEST_CASE_FIXTURE(WeightFiles, "tensors that a description leaves unused are refused") {
  const auto pool_only =
      write("pool.json", R"({"version": 1, "layers": [{"op": "max_pool", "kernel": 2}],
      "input": {"shape": [3, 2, 2], "mean": 0, "std": 1}})");
  CHECK_REFUSED(Model::load(write("full", safetensors()), pool_only), "no layer uses");
}

TEST_CASE_FIXTURE(WeightFiles, "a normalisation is given on the 0..1 scale") {
  const Model changed = model.with_normalisation(std::vector{0.2, 0.4, 1.0}, {});
  CHECK(changed.data().normalisation.mean == std::vector<float>{51, 102, 255});
  CHECK(changed.data().normalisation.deviation == std::vector<float>(3, 64));
  CHECK_REFUSED((void)model.with_normalisation(std::vector{0.2, 0.4}, {}), "found 2");
  CHECK_REFUSED((void)model.with_normalisation({}, std::vector{0.0}), "deviation 0");
}

TEST_CASE("the bundled weights are those of the bundled description") {
  const Model described = Model::load(bundled::weights(), bundled::description());
  CHECK(described.data().graph.layers.size() == 21);
  CHECK(Model::bundled().class_names() == described.class_names());
}

}  // namespace
}  // namespace cnn::test
