// The folders in which lc0 keeps networks, its config file and scratch data.
#pragma once

#include <filesystem>
#include <vector>

namespace salvo {

enum class FolderKind { kData, kConfig };

// Where lc0 looks, in order: beside the program, in the user's folder, and in the system's.
std::vector<std::filesystem::path> Lc0Folders(FolderKind kind);

std::filesystem::path Lc0CacheFolder();

}  // namespace salvo
