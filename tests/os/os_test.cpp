// What every system must do alike. These run on Linux, and under Wine.

#include "engine/error.hpp"
#include "engine/os/child_process.hpp"
#include "engine/os/folders.hpp"
#include "engine/os/output_file.hpp"
#include "engine/os/output_locks.hpp"
#include "engine/os/programs.hpp"
#include "engine/os/scratch_folder.hpp"
#include "engine/os/sha256.hpp"
#include "engine/os/shared_library.hpp"
#include "engine/text.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

namespace bitlathe::os {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;
using Outcome = ChildProcess::Outcome;

ChildProcess start(const std::vector<std::string>& words, const std::vector<std::string>& environment = {}) {
    return {path_beside(own_program_path(), program_file("os_test_child")), words,
            ChildProcess::Reading::output, environment};
}

void await_ready(ChildProcess& child) {
    std::string said;
    ASSERT_EQ(child.read_some(said, {.timeout = 60s}), Outcome::done) << child.last_words();
}

template <class Condition>
bool comes_true(Condition condition) {
    for (int attempt = 0; attempt < 3000 && !condition(); ++attempt) {
        std::this_thread::sleep_for(10ms);
    }
    return condition();
}

bool is_free(const std::string& output) {
    try {
        OutputLocks{}.take(output);
        return true;
    } catch (const Error&) {
        return false;
    }
}

class Files : public ::testing::Test {
protected:
    [[nodiscard]] std::string path(const std::string& name) const { return path_in(folder, name); }

    [[nodiscard]] std::vector<std::string> names() const {
        std::vector<std::string> found = files_under(folder, 0, 100);
        std::ranges::transform(found, found.begin(), name_of);
        std::ranges::sort(found);
        return found;
    }

    ScratchFolder scratch{std::filesystem::temp_directory_path().string()};
    // With a space and other scripts, and beyond Windows' usual limit.
    std::string folder = [this] {
        const std::string deep =
            path_in(scratch.path(std::string(150, 'a')), "模型 Ж " + std::string(150, 'b'));
        create_directories(deep);
        return real_path(deep);
    }();
    std::string output = path("é.gguf");
};

TEST_F(Files, AnOutputReplacesTheOldOneOnlyWhenItIsPublished) {
    write_whole_file(output, "old");
    {
        const OutputFile dropped{output, 3};
        dropped.write(0, "not");
    }
    OutputFile file{output, 4};
    file.write(2, "w\n");
    file.write(0, "ne");
    file.finish();
    EXPECT_EQ(read_whole_file(output, 9), "old");
    file.publish();
    EXPECT_EQ(read_whole_file(output, 9), "new\n");
    EXPECT_THAT(names(), ElementsAre("é.gguf"));
}

TEST_F(Files, ShardsArePublishedTogether) {
    write_whole_file(path("1"), "old");
    OutputFile first{path("1"), 1};
    OutputFile second{path("2"), 1};
    const std::array files{&first, &second};
    for (OutputFile* file : files) {
        file->write(0, "n");
        file->finish();
    }
    OutputFile::publish_together(files);
    EXPECT_THAT(names(), ElementsAre("1", "2"));
    EXPECT_EQ(read_whole_file(path("1"), 9), "n");
}

TEST_F(Files, AKilledRunLeavesNothingAndFreesItsOutput) {
    {
        ChildProcess run = start({"write", output});
        await_ready(run);
        EXPECT_THAT([&] { OutputLocks{}.take(path_in(folder, path_in(".", "é.gguf"))); },
                    ThrowsMessage<Error>(HasSubstr("another run is writing it")));
        EXPECT_TRUE(is_free(path("other.gguf")));
    }
    EXPECT_TRUE(comes_true([&] { return is_free(output) && names().empty(); }));
}

TEST_F(Files, AKilledResumableRunLeavesWhatItWrote) {
    {
        ChildProcess run = start({"resume", output});
        await_ready(run);
        EXPECT_THAT([&] { OutputFile(output, 4, true); },
                    ThrowsMessage<Error>(HasSubstr("another run is writing it")));
    }
    ASSERT_TRUE(comes_true([&] { return is_free(output); }));
    OutputFile file{output, 4, true};
    EXPECT_EQ(file.reader().read_up_to(2), "ne");
    file.write(2, "xt");
    file.finish();
    file.publish();
    EXPECT_EQ(read_whole_file(output, 9), "next");
    EXPECT_THAT(names(), ElementsAre("é.gguf"));
}

TEST_F(Files, PositionsMayBeBeyondFourGibibytes) {
    constexpr std::uint64_t far = (std::uint64_t{1} << 32) + 5;
    OutputFile file{output, 0};
    file.write(far, "end");
    std::array<char, 3> read{};
    file.read(far, std::as_writable_bytes(std::span{read}));
    EXPECT_THAT(read, ElementsAre('e', 'n', 'd'));
    file.read(5, std::as_writable_bytes(std::span{read}));
    EXPECT_THAT(read, ElementsAre(0, 0, 0));
}

TEST_F(Files, AnInputNoticesAChange) {
    write_whole_file(output, "one");
    const InputFile file{output};
    file.check_unchanged();
    append_to_file(output, " two", true);
    EXPECT_EQ(read_whole_file(output, 9), "one two");
    EXPECT_THAT([&] { file.check_unchanged(); }, ThrowsMessage<Error>(HasSubstr("has changed")));
    EXPECT_THAT([&] { InputFile{file.ref()}; }, ThrowsMessage<Error>(HasSubstr("has changed")));
}

TEST_F(Files, ObstaclesAreNamed) {
    EXPECT_THAT([&] { InputFile{output}; }, ThrowsMessage<Error>(HasSubstr("No such file or directory")));
    EXPECT_THAT([&] { InputFile{folder}; }, ThrowsMessage<Error>(HasSubstr("this is a directory")));
    EXPECT_EQ(probe_output(folder).obstacle, "Is a directory");
    const std::string nested = path_in(path("absent"), "out");
    EXPECT_EQ(probe_output(nested).obstacle, "its directory does not exist");
    const OutputTarget target = probe_output(nested, MissingDirectory::will_be_created);
    EXPECT_EQ(target.obstacle, "");
    EXPECT_EQ(target.directory, folder);
    EXPECT_LT(target.free_bytes, UINT64_MAX);
}

TEST_F(Files, PathsGoThereAndBack) {
    create_directories(path("sub"));
    write_whole_file(output, "");
    EXPECT_TRUE(is_absolute(output));
    EXPECT_FALSE(is_absolute("a/b"));
    EXPECT_EQ(relative_path(output, path("sub")), "../é.gguf");
    EXPECT_EQ(resolve_path("../é.gguf", path("sub")), output);
    EXPECT_EQ(identify(path("sub/../é.gguf")), identify(output));
    EXPECT_NE(identify(folder), identify(output));
}

TEST_F(Files, AScratchFolderGoesWithAllThatItHolds) {
    {
        const ScratchFolder inner{folder};
        create_directories(inner.path("a/b"));
        write_whole_file(inner.path("a/b/c"), "");
        ScratchFolder::remove_abandoned(folder);
        write_whole_file(inner.path("kept"), "k");
        inner.publish("kept", output);
    }
    EXPECT_THAT(files_under(folder, 4, 100), ElementsAre(output));
}

#ifdef _WIN32
TEST_F(Files, AnOutputThatAnotherProgramHoldsIsNamedAndKept) {
    const std::string held = scratch.path("held.gguf");
    write_whole_file(held, "old");
    OutputFile file{held, 1};
    file.write(0, "n");
    file.finish();
    const std::ifstream other_program{held};
    EXPECT_THAT(probe_output(held).obstacle, HasSubstr("another program has it open"));
    EXPECT_THAT([&] { file.publish(); }, ThrowsMessage<Error>(HasSubstr("another program has it open")));
    EXPECT_EQ(read_whole_file(held, 9), "old");
}

TEST_F(Files, NamesThatDifferInCaseAreOneOutput) {
    OutputLocks locks;
    locks.take(output);
    EXPECT_FALSE(is_free(path("É.GGUF")));
}
#endif

TEST_F(Files, WhatAChildHasStartedEndsWithIt) {
    {
        ChildProcess child = start({"delegate", output});
        await_ready(child);
        EXPECT_FALSE(is_free(output));
    }
    EXPECT_TRUE(comes_true([&] { return is_free(output); }));
}

TEST(Paths, KeepBytesThatAreNotUtf8) {
    const std::string path = "caf\xe9/Ж\xff.txt";
    EXPECT_EQ(name_of(path), "Ж\xff.txt");
    EXPECT_EQ(name_of("caf\xe9/"), "");
    EXPECT_EQ(parts_of(path), (std::vector<std::string>{"caf\xe9", "Ж\xff.txt"}));
    EXPECT_EQ(path_in("caf\xe9/", "Ж\xff.txt"), path);
    EXPECT_EQ(path_beside(path, "\xfe"), "caf\xe9/\xfe");
    EXPECT_EQ(without_last_separator("caf\xe9/"), "caf\xe9");
    EXPECT_EQ(recover_path(path), path);
    EXPECT_EQ(relative_path(resolve_path("模型/Ж.txt", "."), "."), "模型/Ж.txt");
}

TEST(ChildProcess, PassesArgumentsAndVariablesAsTheyAre) {
    ChildProcess child = start({"echo", "a b", "", "$(c) * %PATH% ^&", R"(\"q\\" end\)", "模型", "*"},
                               {"BITLATHE_TEST_VARIABLE=else Ж"});
    std::string said;
    for (std::string text; child.read_some(text) == Outcome::done;) {
        said += replaced(text, "\r", "");
    }
    EXPECT_EQ(said, "a b\n\n$(c) * %PATH% ^&\n\\\"q\\\\\" end\\\n模型\n*\nelse Ж\n");
}

TEST(ChildProcess, ExchangesMoreThanThePipesHold) {
    std::vector<std::uint32_t> sent(1 << 20);
    std::iota(sent.begin(), sent.end(), 0);
    std::vector<std::uint32_t> received(sent.size());
    ChildProcess child = start({"copy"});
    ASSERT_EQ(child.write(std::as_bytes(std::span{sent})), Outcome::done);
    ASSERT_EQ(child.read(std::as_writable_bytes(std::span{received})), Outcome::done);
    EXPECT_TRUE(received == sent);
    EXPECT_TRUE(child.wait().value().succeeded());
    EXPECT_TRUE(child.last_words().ends_with("the end"));
    EXPECT_LE(child.last_words().size(), 8192);
}

TEST(ChildProcess, SaysHowItEnded) {
    EXPECT_EQ(start({"exit", "3"}).wait().value().describe(), "exited with status 3");
    EXPECT_THAT([] { ChildProcess("/no/such", {}, ChildProcess::Reading::output); },
                ThrowsMessage<Error>("/no/such: cannot start: No such file or directory"));
}

TEST(ChildProcess, WritingToOneThatHasEndedIsNotFatal) {
    std::vector<std::byte> bytes(4 << 20);
    ChildProcess child = start({"echo", "short"});
    EXPECT_EQ(child.write(bytes), Outcome::closed);
    EXPECT_EQ(child.read(bytes), Outcome::closed);
}

TEST(ChildProcess, WaitingEndsOnATimeoutOrAStop) {
    std::vector<std::byte> bytes(4 << 20);
    ChildProcess child = start({"stay"});
    EXPECT_EQ(child.read(bytes, {.timeout = 10ms}), Outcome::timed_out);
    EXPECT_EQ(child.write(bytes, {.timeout = 10ms}), Outcome::timed_out);
    EXPECT_FALSE(child.wait({.timeout = 10ms}));

    std::stop_source source;
    const std::jthread stopper{[&] {
        std::this_thread::sleep_for(30ms);
        source.request_stop();
    }};
    EXPECT_EQ(child.read(bytes, {source.get_token()}), Outcome::stopped);
}

TEST(SharedLibrary, SaysWhenThereIsNone) {
    const SharedLibrary library{library_files("bitlathe-absent").front().c_str()};
    EXPECT_FALSE(library.is_loaded());
    EXPECT_TRUE(library.is_absent());
    EXPECT_THAT(find_libraries("bitlathe-absent", {}), IsEmpty());
}

TEST(Sha256, GivesTheStandardsExample) {
    EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

} // namespace
} // namespace bitlathe::os
