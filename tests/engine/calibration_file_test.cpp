#include "engine/error.hpp"
#include "engine/fit/calibration.hpp"
#include "engine/os/output_file.hpp"
#include "tests/engine/workspace.hpp"

#include <gmock/gmock.h>

// Calibrating itself is tested through the command, in tests/cli/test_fit.py.
namespace bitlathe::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::ThrowsMessage;

class CalibrationFile : public Workspace {
protected:
    [[nodiscard]] Calibration read(const std::string& content) const {
        os::write_whole_file(path("c.json"), content);
        return read_calibration(path("c.json"), *inputs.model);
    }

    std::string tensor = "blk.0.caf\xe9.weight";
    Inputs inputs = write_model({{tensor, {{32, 2, 1, 1}}}});
    std::string saved = calibration_json(
        {.model_layout = model_layout(*inputs.model), .groups = {{.sensitivity = 2.5, .tensors = {tensor}}}});
};

TEST_F(CalibrationFile, KeepsANameThatIsNotUtf8) {
    EXPECT_THAT(read(saved).sensitivities(), ElementsAre(Pair(tensor, 2.5)));
}

TEST_F(CalibrationFile, SaysWhereAnEditWentWrong) {
    for (const auto& [edit, complaint] :
         {std::pair{"2,5", R"(line 14, in or just before '"sensitivity": 2,5,')"},
          {R"("2.5")", "groups[0].sensitivity should be a number, not the text '2.5'"},
          {"null", "groups[0]: 'sensitivity' is missing"}}) {
        const std::string edited = std::string{saved}.replace(saved.find("2.5"), 3, edit);
        EXPECT_THAT([&] { std::ignore = read(edited); }, ThrowsMessage<Error>(HasSubstr(complaint)));
    }
}

} // namespace
} // namespace bitlathe::testing
