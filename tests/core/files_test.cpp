#include "core/os/files.h"

#include <gtest/gtest.h>

#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <array>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/archive.h"
#include "core/os/signals.h"
#include "core/os/system.h"
#include "support/errors.h"

namespace rollick {
namespace {

constexpr std::uint64_t any_size = 1'000'000;

TEST(Files, AnAtomicWriteReplacesTheWholeFileAndLeavesNothingElse) {
  const TemporaryFolder folder;
  const Path path = folder / "mon fichier é";
  for (const std::string& bytes : {std::string(100'000, '\0'), std::string("short\r\n"), std::string()}) {
    write_file_atomically(path, bytes);
    EXPECT_EQ(read_file(path, bytes.size()), bytes);
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  EXPECT_EQ(std::filesystem::directory_iterator(folder.path())->path().filename().string(), "mon fichier é");
}

TEST(Files, ReadingSaysWhyItCannot) {
  const TemporaryFolder folder;
  write_file_atomically(folder / "four", "1234");
  const auto refusal = [](const Path& path) { return message_of<InputError>([&] { read_file(path, 3); }); };
  EXPECT_TRUE(mentions(refusal(folder / "absent"), "absent: No such file"));
  EXPECT_TRUE(mentions(refusal(folder / "four"), "limit of 3 B"));
  EXPECT_TRUE(mentions(message_of<InputError>([&] { read_file(folder.path(), any_size); }), "directory"));
}

TEST(Files, AppendingKeepsOnlyWhatWasAskedFor) {
  const TemporaryFolder folder;
  AppendFile(folder / "log", 0).append("one\ntw");
  AppendFile file(folder / "log", 4);
  file.append("two\n");
  file.sync();
  EXPECT_EQ(read_file(folder / "log", any_size), "one\ntwo\n");
}

#ifndef _WIN32  // Windows has no limit on the size of a file.
/// While this lives, a file cannot grow past `bytes`, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &earlier_);
    const rlimit limit{bytes, earlier_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() { setrlimit(RLIMIT_FSIZE, &earlier_); }

 private:
  StopSignals signals_;
  rlimit earlier_{};
};

TEST(Files, AnAtomicWriteThatRunsOutOfRoomLeavesTheOldFile) {
  const TemporaryFolder folder;
  write_file_atomically(folder / "policy", "old");
  const std::string message = message_of<Error>([&] {
    const FileSizeLimit limit(100);
    write_file_atomically(folder / "policy", std::string(101, 'x'));
  });
  EXPECT_TRUE(mentions(message, "cannot write " + (folder / "policy").string() + ": File too large"));
  EXPECT_EQ(read_file(folder / "policy", any_size), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, AppendingWithoutRoomThrows) {
  const TemporaryFolder folder;
  const auto overfill = [&] {
    const FileSizeLimit limit(3);
    AppendFile(folder / "log", 0).append("four");
  };
  EXPECT_TRUE(mentions(message_of<Error>(overfill), "File too large"));
}
#endif

TEST(Files, AFileOfTheUsersThatEndsInTmpOutlastsAWriteAndACleanUp) {
  const TemporaryFolder folder;
  write_file_atomically(folder / "policy.tmp", "mine");
  write_file_atomically(folder / "policy.rollick-0123abcd.tmp", "torn");
  write_file_atomically(folder / "policy", "new");
  remove_torn_files(folder.path());
  EXPECT_EQ(read_file(folder / "policy.tmp", any_size), "mine");
  EXPECT_FALSE(std::filesystem::exists(folder / "policy.rollick-0123abcd.tmp"));
}

TEST(Files, AnAtomicWriteOutlastsAReaderThatHasTheFileOpen) {
  const TemporaryFolder folder;
  write_file_atomically(folder / "policy", "old");
  std::ifstream reader(folder / "policy");
  std::string seen;
  std::thread slowly([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    reader >> seen;
    reader.close();
  });
  write_file_atomically(folder / "policy", "new");
  slowly.join();
  EXPECT_EQ(seen, "old");
  EXPECT_EQ(read_file(folder / "policy", any_size), "new");
}

TEST(Files, AFolderHasOneHolderAtATime) {
  const TemporaryFolder folder;
  std::optional<FolderLock> held(folder.path());
  EXPECT_TRUE(mentions(message_of<InputError>([&] { return FolderLock(folder.path()); }), "in use"));
  held.reset();
  EXPECT_NO_THROW(held.emplace(folder.path()));
  EXPECT_TRUE(mentions(message_of<InputError>([&] { return FolderLock(folder / "absent"); }), "cannot write to"));
}

ContainerLimits limits_of(std::string_view membership, const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    write_file_atomically(root / name, text);
  }
  return container_limits(membership, root.path());
}

TEST(ContainerLimits, AreTheTightestFromTheOwnGroupUpToTheRoot) {
  const ContainerLimits limits = limits_of("0::/jobs/mine\n", {{"cpu.max", "800000 100000\n"},
                                                               {"jobs/cpu.max", "150000 100000\n"},
                                                               {"jobs/memory.max", "max\n"},
                                                               {"jobs/mine/cpu.max", "max 100000\n"},
                                                               {"jobs/mine/memory.max", "2000000000\n"},
                                                               {"jobs/other/memory.max", "5\n"}});
  EXPECT_EQ(limits.cores, 1.5);
  EXPECT_EQ(limits.bytes, 2e9);
}

TEST(ContainerLimits, AreFoundInVersionOneWhereTheOwnGroupIsMountedAsTheRoot) {
  const ContainerLimits limits =
      limits_of("5:memory:/docker/a:b\n3:cpu,cpuacct:/docker/a:b", {{"cpu,cpuacct/cpu.cfs_quota_us", "200000\n"},
                                                                    {"cpu,cpuacct/cpu.cfs_period_us", "50000\n"},
                                                                    {"memory/memory.limit_in_bytes", "1024\n"}});
  EXPECT_EQ(limits.cores, 4);
  EXPECT_EQ(limits.bytes, 1024);
}

TEST(ContainerLimits, AreAbsentWhenUnlimitedOrUnreadable) {
  for (const char* membership : {"", "nonsense", "0::/\n", "0::/../..\n", "1:cpu:/\n"}) {
    const ContainerLimits limits = limits_of(membership, {{"cpu.max", "max 100000\n"},
                                                          {"memory.max", ""},
                                                          {"cpu/cpu.cfs_quota_us", "-1\n"},
                                                          {"cpu/cpu.cfs_period_us", "100000\n"}});
    EXPECT_FALSE(limits.cores || limits.bytes) << membership;
  }
}

constexpr Format format{"rollick-test", 2};

Archive one_of_each() {
  Archive archive;
  archive.put("floats", std::vector{1.5F, -2.0F, 3.0F}, {1, 3});
  archive.put("plain", std::vector<std::uint16_t>{1, 2, 3});
  archive.put("empty", std::vector<double>{});
  archive.put_value("count", std::int64_t{-7});
  archive.put_text("note", "a \"é\"\n");
  return archive;
}

std::string refusal_of(std::string_view bytes) {
  return message_of<InputError>([&] { Archive::parse(bytes, format, "my.file"); });
}

TEST(Archive, GivesBackWhatWasPutIn) {
  const Archive archive = Archive::parse(one_of_each().serialize(format), format, "my.file");
  std::array<float, 3> floats{};
  std::array<std::uint16_t, 3> plain{};
  archive.get("floats", floats);
  archive.get("plain", plain);
  EXPECT_EQ(floats, (std::array{1.5F, -2.0F, 3.0F}));
  EXPECT_EQ(plain[2], 3);
  EXPECT_EQ(archive.bytes("empty"), "");
  EXPECT_EQ(archive.value<std::int64_t>("count"), -7);
  EXPECT_EQ(archive.text("note"), "a \"é\"\n");
}

TEST(Archive, IsLaidOutAsSafetensorsWithEachArrayAligned) {
  const std::string bytes = one_of_each().serialize(format);
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), sizeof length);
  EXPECT_EQ(length % 8, 0);
  ASSERT_EQ(bytes.size(), 8 + length + 8 + 12 + 6);
  EXPECT_TRUE(mentions(bytes.substr(8, length), R"("floats":{"dtype":"F32","shape":[1,3],"data_offsets":[8,20]})"));
  EXPECT_EQ(bytes.substr(8 + length + 8, 4), std::string("\0\0\xc0\x3f", 4));
}

TEST(Archive, AMissingNameOrAnotherTypeOrSizeIsRefused) {
  const Archive archive = Archive::parse(one_of_each().serialize(format), format, "my.file");
  EXPECT_TRUE(mentions(message_of<InputError>([&] { archive.value<float>("absent"); }), "no array 'absent'"));
  EXPECT_TRUE(mentions(message_of<InputError>([&] { archive.text("absent"); }), "no 'absent'"));
  EXPECT_TRUE(mentions(message_of<InputError>([&] { archive.value<double>("count"); }), "my.file does not fit"));
  EXPECT_TRUE(mentions(message_of<InputError>([&] { archive.value<float>("floats"); }), "my.file does not fit"));
}

TEST(Archive, EveryTruncationAndAnExtraByteAreRefused) {
  const std::string bytes = one_of_each().serialize(format);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    ASSERT_TRUE(mentions(refusal_of(bytes.substr(0, size)), "my.file is damaged")) << size;
  }
  EXPECT_TRUE(mentions(refusal_of(bytes + "x"), "my.file is damaged"));
}

TEST(Archive, EveryChangeOfOneByteIsRefusedOrHarmless) {
  const std::string bytes = one_of_each().serialize(format);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    for (const int flip : {1, 2, 4, 8, 16, 32, 64, 128, 255}) {
      std::string damaged = bytes;
      damaged[at] = static_cast<char>(damaged[at] ^ flip);
      try {
        ASSERT_EQ(Archive::parse(damaged, format, "my.file").serialize(format), bytes) << at << " ^ " << flip;
      } catch (const InputError& error) {
        ASSERT_TRUE(mentions(error.what(), "my.file"));
      }
    }
  }
}

TEST(Archive, ReadsOlderVersionsButNotNewerOnes) {
  EXPECT_TRUE(Archive::parse(one_of_each().serialize({format.name, 1}), format, "my.file").has("floats"));
  const auto read_newer = [] { Archive::parse(one_of_each().serialize({format.name, 3}), format, "my.file"); };
  EXPECT_TRUE(mentions(message_of<NewerFormat>(read_newer), "version 3"));
}

TEST(Archive, AHeaderNestedTooDeepForTheStackIsRefused) {
  const std::string header = "{\"a\":" + std::string(100'000, '[') + std::string(100'000, ']') + "}";
  const std::uint64_t length = header.size();
  std::string bytes(sizeof length, '\0');
  std::memcpy(bytes.data(), &length, sizeof length);
  EXPECT_TRUE(mentions(refusal_of(bytes + header), "header cannot be read"));
}

}  // namespace
}  // namespace rollick
