// CSV files as data, and predictions as CSV.
#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace tables {

using namespace pullback;
using namespace pullback::testing;
using Texts = std::vector<std::string>;

struct Sheet : Scratch {
  Sheet() { model.input("x", float64, {"batch", "width"}); }

  std::vector<Dataset::Column> labelled(const std::string& text,
                                        const std::string& column = "kind") {
    const auto file = write("table.csv", text);
    return load_tables(model, {{"x", file}, {"target", file, {column}}});
  }
  Tensor all(const std::string& text, std::optional<char> decimal = {}) {
    return load_tables(model, {{"x", write("table.csv", text)}}, {decimal, false})[0].values;
  }

  Graph model;
};

TEST_CASE_METHOD(Sheet, "a table as people save it gives the tensors of a clean one") {
  const std::string text = GENERATE(
      as<std::string>(), "a,b,kind\n1.5,-2,oak\n0.25,1200,fern\n3,4,oak\n",
      "a;b;kind\r\n1,5;-2;oak\r\n0,25;1.200;fern\r\n3;4;oak",
      "a\tb\tkind\r1,5\t-2\toak\r0,25\t1 200\tfern\r3\t4\toak\r",
      "a|b|kind\n1.5|\u22122|oak\n.25|1'200|fern\n+3.|4e0|oak\n",
      "a, b, kind\n1.5, -2, oak \n0.25, 1200, \"fern\"\n3,\u00a04, oak\n",
      "\xef\xbb\xbf\"a\",\"b\",\"kind\"\n\"1.5\",\"-2\",\"oak\"\n\"0.25\",\"1,200\","
      "\"fern\"\n\"3\",\"4\",\"oak\"\n",
      "a,b,kind\n\"1,5\",-2,oak\n\"0,25\",1200,fern\n3,4,oak\n",
      "Trees, 2024,\nby Ann,,\n,,\nA,B,Kind\n\n1.5,-2,oak\n,,\n0.25,1200,fern\n3,4,oak\n\n\n",
      "sep=;\nTrees, by kind, 2024\na;b;kind;\n1.5;-2;oak;\n0.25;1200;fern;\n3;4;oak;\n",
      ",a,b,kind\n0,1.5,-2,oak\n1,0.25,1200,fern\n2,3,4,oak\n",
      "Unnamed: 0,kind,a,b\n7,oak,1.5,-2\n9,fern,2.5D-01,1.2E+03\n3,oak,3,4\n",
      "2019,2020,kind\n1.5,-2,oak\n0.25,1200,fern\n3,4,oak\n");
  INFO(text);
  const auto columns = labelled(text);
  CHECK(columns[0].values == tensor({3, 2}, {1.5, -2, 0.25, 1200, 3, 4}, float64));
  CHECK(columns[1].values == tensor({3}, {1, 0, 1}, int64));
  CHECK(class_labels(model) == Texts{"fern", "oak"});
}

TEST_CASE_METHOD(Sheet, "a header is told from data when no column is named") {
  for (const char* text : {"1.5,2\n3,1\n", "a,b\n1.5,2\n3,true\n",
                           "# a b\n1.5e+00 2.0e+00\n3.0e+00  1.0e+00\n", "Title\n1.5;2\n3;1\n",
                           "Sales, 2024 to date\n\na,b\n1.5,2\n3,1\n", ",0,1\n0,1.5,2\n1,3,1\n"}) {
    INFO(text);
    CHECK(all(text) == tensor({2, 2}, {1.5, 2, 3, 1}, float64));
  }
  CHECK(all("a\n1,5\n2\n3,25\n") == tensor({3, 1}, {1.5, 2, 3.25}, float64));
  CHECK(labelled("1,oak\n2,fern\n3,oak\n", "2")[1].values == tensor({3}, {1, 0, 1}, int64));
}

TEST_CASE_METHOD(Sheet,
                 "a table that is ambiguous or wrong is refused, with the place and the cause") {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"a,b\r\n1,2\r\n\r\n3,\r\n", "row 4, column \"b\": the cell is empty."},
           {"a,b\n1,2\n3,n/a\n", "row 3, column \"b\": \"n/a\" is not a number."},
           {"1,2\nNaN,4\n", "row 2, column 1: \"NaN\" is not a number."},
           {"a,b\n1,5%\n", "\"5%\" is not a number."},
           {"a,b\n1,1e999\n", "is no value of float64"},
           {"a,b\n1,2\n3\n4,5\n", "row 3 has 1 cells, but the table has 2 columns."},
           {"a,b\n1,2\n3,4,5\n6,7\n", "row 3 has 3 cells"},
           {"1\n2,3.5\n4,5\n", "row 1 has 1 of the 2 cells"},
           {"1x,2\n3,4\n", "row 1 may be the header or data"},
           {"0,1\n0.5,2.5\n", "or the numbers of the columns"},
           {"a,b\n\"1,234\",2\n", "\"1,234\" may have decimals or thousands"},
           {"a;b\n1.234;2\n", "\"1.234\" may have decimals or thousands"},
           {"a,b\n1,\"2\n3,4\n", "row 2 opens a quote"},
           {"a,b\n1,\xe4\n", "line 2 is not UTF-8"},
           {"a,b\n", "no rows"},
           {"\n", "the table is empty"}}) {
    INFO(text);
    CHECK_THROWS_WITH(all(text), mentions("table.csv: ") && mentions(message));
  }
  CHECK(all("a;b\n1.234;2\n", '.') == tensor({1, 2}, {1.234, 2}, float64));
  CHECK(all("a;b\n1.234;2\n", ',') == tensor({1, 2}, {1234, 2}, float64));
  CHECK_THROWS_WITH(labelled("a,kind\n1,1\n2,2x\n3,3\n"),
                    mentions("row 3, column \"kind\": \"2x\" is not a number"));
  CHECK_THROWS_WITH(labelled("a,kind\n1,x\n2,\n3,y\n"),
                    mentions("row 3, column \"kind\": the cell is empty"));
  CHECK_THROWS_WITH(labelled("a,kinds\n1,x\n"),
                    mentions("no column \"kind\"") && mentions("kinds"));
  CHECK_THROWS_WITH(labelled("KIND,Kind\n1,x\n"), mentions("are both named"));
  CHECK(model.metadata().empty());
}

TEST_CASE_METHOD(Sheet, "a model finds its columns and classes again, in any order") {
  labelled("a,b,kind\n1,2,oak\n3,4,fern\n");
  model = from_json(to_json(model));
  const auto columns = labelled("note,kind,B,a\nx,oak,2,1\n");
  CHECK(columns[0].values == tensor({1, 2}, {1, 2}, float64));
  CHECK(columns[1].values == tensor({1}, {1}, int64));
  CHECK(all("kind,b,a\noak,2,1\n") == columns[0].values);
  CHECK_THROWS_WITH(all("a,c\n1,2\n"),
                    mentions("\"x\" was trained on other columns: there is no column \"B\""));
  CHECK_THROWS_WITH(labelled("a,b,kind\n1,2,Oak\n"),
                    mentions("\"Oak\" is none of the model's classes"));
}

TEST_CASE_METHOD(Sheet, "columns take the dtype and the shape of their input") {
  model.input("image", uint8, {"batch", 2, 2});
  model.input("id", int64, {"batch"});
  const auto file = write("t.csv", "\"id, exact\",a,b,c,d\n9007199254740993,1,2.0,3,255\n");
  const auto columns =
      load_tables(model, {{"image", file}, {"id", file, {"id", " exact"}}}, {.remember = false});
  CHECK(columns[0].values == tensor({1, 2, 2}, {1, 2, 3, 255}, uint8));
  CHECK(columns[1].values == Tensor::from<std::int64_t>({1}, {9007199254740993}));
  CHECK_THROWS_WITH(load_tables(model, {{"image", file}}), mentions("which 5 columns do not fill"));
  CHECK_THROWS_WITH(load_tables(model, {{"image", file}, {"target", file}}),
                    mentions("would both take all columns"));
  for (const char* cell : {"256", "-1", "0.5"}) {
    CHECK_THROWS_WITH(load_tables(model, {{"image", write("t.csv", std::string("1,2,3,") + cell)}}),
                      mentions("row 1, column 4") && mentions("is no value of uint8"));
  }
}

TEST_CASE_METHOD(Sheet, "a table keeps to the memory limit") {
  const std::string text = "a,b\n" + std::string(2'000'000, ',');
  set_limits({.memory = memory_in_use() + 8'000'000});
  CHECK_THROWS_AS(all(text), LimitError);
  set_limits({});
}

TEST_CASE_METHOD(Sheet, "predicted labels are text to a spreadsheet, and read back as they were") {
  labelled("a,kind\n1,=1+1\n2,007\n3,\"a,\"\"b\"\"\"\n4,@é\n");
  const Texts classes = {"007", "=1+1", "@é", "a,\"b\""};
  REQUIRE(class_labels(model) == classes);
  model.set_outputs({model.input("-y", float32, {"batch", 4})});
  const Tensor scores = tensor({4, 4}, {1, 0, 0, -0.1, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
  save_predictions(model, {scores}, *this / "out.csv");
  CHECK(read("out.csv") ==
        "\xef\xbb\xbf"
        "class,'-y[007],'-y[=1+1],'-y[@é],\"'-y[a,\"\"b\"\"]\"\n"
        "'007,1,0,0,-0.1\n'=1+1,0,1,0,0\n'@é,0,0,1,0\n\"a,\"\"b\"\"\",0,0,0,1\n");
  const auto again =
      load_tables(model, {{"-y", *this / "out.csv"}, {"target", *this / "out.csv", {"class"}}});
  CHECK(again[0].values == scores);
  CHECK(again[1].values == tensor({4}, {0, 1, 2, 3}, int64));
}

TEST_CASE_METHOD(Sheet, "one score decides between two labels, as a logit or as a probability") {
  labelled("a,kind\n1,no\n2,yes\n");
  const Var logit = model.input("y", float32, {"batch"});
  for (const Var output : {logit, sigmoid(logit).named("p")}) {
    model.set_outputs({output});
    save_predictions(model, {tensor({2}, {0.25, std::nan("")})}, *this / "out.csv");
    CHECK(read("out.csv") ==
          (output == logit ? "class,y\nyes,0.25\n,nan\n" : "class,p\nno,0.25\n,nan\n"));
  }
}

}  // namespace tables
