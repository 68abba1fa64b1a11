#include "io/file/foreign_files.hpp"

#include <array>
#include <string_view>

#include "core/fail.hpp"

namespace cnn {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view start;
  std::string_view mark;  ///< Somewhere near the start.
  std::string_view name;
  std::string_view as_model;
  std::string_view as_images;
  std::string_view as_labels = "Save the labels as CSV, or with numpy.save()";
};

constexpr std::string_view from_torch =
    "Export the network with torch.onnx.export(), or use Python's Model.from_torch()";
constexpr std::string_view to_onnx = "Export the network as ONNX";
constexpr std::string_view to_npy = "Save the images with numpy.save(), or as pictures";
constexpr std::string_view unpack = "Unpack it first";
constexpr std::string_view fetch = "Fetch the file itself with `git lfs pull`";
constexpr std::string_view from_pickle =
    "For CIFAR-10, take its binary version; or save the images with numpy.save()";

constexpr std::array foreign_formats{
    ForeignFormat{"PK\3\4", "data.pkl", "a PyTorch checkpoint", from_torch, to_npy},
    ForeignFormat{"PK\3\4", ".npy", "a NumPy .npz archive", to_onnx, to_npy},
    ForeignFormat{"PK\3\4", ".xml", "a spreadsheet or a document", to_onnx, to_npy},
    ForeignFormat{"PK\3\4", "", "a zip archive", unpack, unpack, unpack},
    ForeignFormat{"", "\0ustar"sv, "a tar archive", unpack, unpack, unpack},
    ForeignFormat{"\x80\2\x8a\n\x6c\xfc", "", "a PyTorch checkpoint", from_torch, to_npy},
    ForeignFormat{"\x80\2}", "", "a Python pickle", from_torch, from_pickle},
    ForeignFormat{"\x80\002c", "", "a Python pickle", from_torch, from_pickle},
    ForeignFormat{"\x80\3", "q\0"sv, "a Python pickle", from_torch, from_pickle},
    ForeignFormat{"\x80\4\x95", "", "a Python pickle", from_torch, from_pickle},
    ForeignFormat{"\x80\5\x95", "", "a Python pickle", from_torch, from_pickle},
    ForeignFormat{"PAR1", "", "a Parquet table", to_onnx, to_npy},
    ForeignFormat{"\x89HDF", "", "an HDF5 file", to_onnx, to_npy},
    ForeignFormat{"\x1f\x8b\x08", "", "a gzip archive", unpack, unpack, unpack},
    ForeignFormat{"version https://git-lfs", "", "a Git LFS pointer", fetch, fetch, fetch}};

void refuse_foreign(const InputFile& file, std::string_view ForeignFormat::*advice) {
  const std::string head = file.head(512);
  for (const ForeignFormat& format : foreign_formats) {
    if (head.starts_with(format.start) && head.find(format.mark) != std::string::npos)
      fail("{}: it is {}. {}", file.name(), format.name, format.*advice);
  }
}

}  // namespace

void refuse_foreign_model(const InputFile& file) { refuse_foreign(file, &ForeignFormat::as_model); }

void refuse_foreign_images(const InputFile& file) {
  refuse_foreign(file, &ForeignFormat::as_images);
}

void refuse_foreign_labels(const InputFile& file) {
  refuse_foreign(file, &ForeignFormat::as_labels);
}

}  // namespace cnn
