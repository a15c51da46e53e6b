#include <gtest/gtest.h>

#include "domains/proofs/logic/fact_files.h"
#include "support/errors.h"
#include "support/programs.h"

namespace rollick::logic {
namespace {

std::string facts_in(const Graph& graph, std::span<const Atom> atoms) {
  std::string text;
  for (const Atom& atom : atoms) text += graph.names.text(atom) + " ";
  return text;
}

TEST(FactFiles, EveryFormReadsAlike) {
  for (const char* text :
       {"007\tp\tNew York\nÄ_(b)\t_q\t007", "\xEF\xBB\xBF# Places\r\n\r\n p(007, 'New York'). % x\r\n_q(Ä_(b),007)\r\n",
        "Subject,Object,Predicate\n007,\"New York\",p\nÄ_(b), 007, _q\n007,New York,p\n",
        "#a;b;c\n007;p;New York;\n;;;\nÄ_(b);_q;007;", "\"007\"\t\"p\"\t\"New York\"\nÄ_(b)\t_q\t007",
        "head\trelation\ttail\n007\tp\tNew York\t\rÄ_(b)\t_q\t007\r"}) {
    const Graph graph = graph_of(text, "");
    EXPECT_EQ(facts_in(graph, graph.train.all()), "_q('Ä_(b)',007) p(007,'New York') ") << text;
  }
}

TEST(FactFiles, ABadLineGetsItsPlaceAndCause) {
  for (const auto& [text, message] :
       {std::pair{"a\tp\tb\n\na\tp", "facts:3: expected a head, a relation and a tail with tabs"},
        {"p(a,b).\np(a).", "facts:2: expected ','"},
        {"p(a,b,c).", "facts:1: expected ')'"},
        {"p(a,b). p(b,c).", "expected the end of the line"},
        {"a,,b", "a name is empty"},
        {"p('a,b).", "is not closed"},
        {"a p b", "expected relation(head,tail)"},
        {"# Nothing", "has no facts"}}) {
    EXPECT_TRUE(mentions(message_of<InputError>([facts = text] { return graph_of(facts, ""); }), message));
  }
}

TEST(FactFiles, AQueryIsOpenOrKnown) {
  const Graph graph = graph_of("aunt(ann,bob).", "");
  EXPECT_EQ(facts_in(graph, read_queries({"q", "aunt(ann, ?)\n?\taunt\tbob"}, graph.names)),
            "aunt(ann,?) aunt(?,bob) ");
  EXPECT_EQ(message_of<InputError>([&] {
              return read_queries({"q", "aunt(anne,?)"}, graph.names);
            }),
            "q:1: unknown entity 'anne'; did you mean 'ann'?");
}

TEST(FactFiles, ALoneFileSplitsBySeedAndNotByOrder) {
  std::string forwards;
  std::string backwards;
  for (int i = 0; i < 1000; ++i) {
    forwards += fmt::format("{},p,x\n", i);
    backwards += fmt::format("{},p,x\n", 999 - i);
  }
  const auto held_out = [](const std::string& text, std::uint64_t seed) {
    const Graph graph({.train = {"lone", text + text}, .split_seed = seed});
    EXPECT_EQ(graph.train.all().size() + graph.valid.size() + graph.test.size(), 1000U);
    EXPECT_NEAR(static_cast<double>(graph.test.size()), 100, 30);
    std::vector<std::string> names;
    for (const Atom& fact : graph.test) names.push_back(graph.names.text(fact));
    std::ranges::sort(names);
    return names;
  };
  EXPECT_EQ(held_out(forwards, 1), held_out(backwards, 1));
  EXPECT_NE(held_out(forwards, 1), held_out(forwards, 2));
}

TEST(RuleFiles, EveryFormReadsAlikeAndRepeatsGo) {
  for (const char* text :
       {"% A rule\n:- table q/2.\nq(A, B) :-\n  p(A, _Z), % on\n  p(B, _Z).\nq(U,V) :- p(V,W)\n, p(U,W)",
        "r0:23498.5:p(a,h), p(b,h) -> q(a,b)", "10\t4\t0.4\tq(X,Y) <= p(X,A), p(Y,A)\r\n9\t1\t0.1\tq(X,b) <= \r\n"}) {
    EXPECT_EQ(graph_of("p(a,b).", text).program(), "% Relations: p q\nq(X,Y) :- p(X,A), p(Y,A).\n") << text;
  }
}

TEST(RuleFiles, AProgramReadsBackWithItsOddNames) {
  const std::string facts = "Ann\t/a/b.c\tit's (x, y)\n_z\t1st <= a->b\tAnn";
  const std::string program =
      graph_of(facts, "'1st <= a->b'(X,'Ann') :- /a/b.c(X,'it''s (x, y)'), /a/b.c('_z',_).").program();
  const Graph again = graph_of(facts, program);
  EXPECT_EQ(again.program(), program);
  EXPECT_EQ(again.names.entities.size(), 3U);
}

TEST(RuleFiles, ABadLineGetsItsPlaceAndCause) {
  for (const auto& [text, message] :
       {std::pair{"\nq(X,Y) :- p(X,Z).", "rules:2: the head's variable 'Y' is not in the body"},
        {"q(a,b).", "belongs in train.txt"},
        {"q(X,Y) :- p(X,Y), \\+ p(Y,X).", "negation"},
        {"q(X,Y) :- p(X,Y) p(Y,X).", "or ',' after an atom"},
        {"q(X,Y) :- p(X,Y),", "expected a name"},
        {"r0:high:p(x,y) -> q(x,y)", "expected id:weight:"},
        {"3\t4\t1\tq(X,Y) <= p(X,Y)", "cannot be right"}}) {
    EXPECT_TRUE(mentions(message_of<InputError>([rules = text] { return graph_of("p(a,b).", rules); }), message));
  }
}

}  // namespace
}  // namespace rollick::logic
