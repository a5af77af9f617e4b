// The text of errors.
#include "pullback/error.hpp"

#include "pullback/dtype.hpp"
#include "support/catch.hpp"

using namespace pullback;

TEST_CASE("printable spells out what would act on a display, and keeps all other text") {
  for (const std::string text : {"", R"(a "b" \n <&>)", "größe 重み 😀 می‌خواهم"})
    CHECK(printable(text) == text);
  CHECK(printable("\x1b[2J\u202e") == R"(\u001b[2J\u202e)");
  CHECK(printable(std::string("\0\t\x7f", 3)) == R"(\u0000\u0009\u007f)");
  CHECK(printable("\u0085\u061c\u200f\u2028\u2066\u2069\uffff") ==
        R"(\u0085\u061c\u200f\u2028\u2066\u2069\uffff)");
  // A bare C1 byte, an overlong escape, a surrogate, a code past Unicode, and a cut character.
  CHECK(printable("\x9b \xc0\x9b \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82") ==
        R"(\x9b \xc0\x9b \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82)");
}

TEST_CASE("a message spells out such characters in the names that it quotes") {
  CHECK_THROWS_WITH(parse_dtype("a\n\u0085\u202e\xff"), mentions(R"(a\u000a\u0085\u202e\xff)"));
}
