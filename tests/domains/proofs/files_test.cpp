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
        "007|p|New York\nÄ_(b) | _q | 007",
        "| s | p | o |\n|---|---|---|\n| 007 | p | New York |\n| Ä_(b) | _q | 007 |",
        "007 p \"New York\" .\nA\u0308_(b)   _q 007 .", "<007> <p> <New York> .\n<\\u00C4_(b)>\t<_q>\t<007>. # x",
        ",head,relation,tail\n0,007,p,New York\n1,Ä_(b),_q,007", "\th\tr\tt\n0\t007\tp\tNew York\n1\tÄ_(b)\t_q\t007",
        "007\tp\tNew York\t1\nÄ_(b)\t_q\t007\t1\n007\tp\t007\t-1",
        "Target_ID,weight,Source_ID,Relationship\nNew York,0.5,007,p\n007,,Ä_(b),_q",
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
        {"a p", "expected relation(head,tail)"},
        {"a p b\nb p New York\nc p a", "facts:2: expected a head, a relation and a tail with spaces"},
        {"a\tp\tb\t1999\nb\tp\tc\t2004", "env.columns=head,relation,tail,skip"},
        {"<a> <p> \"b .", "is not closed"},
        {"h,r,t,label\na,p,b,1\nb,p,c,", "facts:3: expected a label"},
        {"@prefix a: <b> .", "Turtle"},
        {"3\n0 1 0\n1 2 0", "starts with the count 3, but has 2 facts"},
        {"# Nothing", "has no facts"}}) {
    EXPECT_TRUE(mentions(message_of<InputError>([facts = text] { return graph_of(facts, ""); }), message));
  }
}

/// 30 facts of a ring, each as `line` with {0} for its head, {1} for its relation, {2} for its tail and {3} for its
/// row.
std::string ring_as(const std::string& line) {
  std::string text;
  for (int i = 0; i < 30; ++i)
    text += fmt::format(fmt::runtime(line + "\n"), 100 + i, 100 + i % 3, 100 + (7 * i + 1) % 30, i);
  return text;
}

TEST(FactFiles, TheDataTellsTheColumns) {
  const Graph clean = graph_of(ring_as("e{0}\tr{1}\te{2}"), "");
  for (const std::string& text :
       {ring_as("e{0}\te{2}\tr{1}"), ring_as("r{1} e{0} e{2}"), "von,nach,art\n" + ring_as("e{0},e{2},r{1}"),
        "target,how,source\n" + ring_as("e{2},r{1},e{0}"), ",0,1,2\n" + ring_as("{3},e{0},r{1},e{2}"),
        "#tail\trelation\thead\n" + ring_as("e{2}\tr{1}\te{0}"), ring_as("{3};e{0};e{2};r{1};True"),
        "sep=;\n" + ring_as("e{0};r{1};e{2}"), ring_as("e{0} r{1} e{2}."), ring_as("e{0},r{1},e{2};"),
        "# ?o,?p,?s\n" + ring_as("e{2},r{1},e{0}"),
        "head,head_type,relation_type,tail_id,tail_name,label\n" + ring_as("e{0},P,r{1},e{2},x,yes") +
            "a,P,r,b,x,no"}) {
    const Graph graph = graph_of(text, "");
    EXPECT_EQ(facts_in(graph, graph.train.all()), facts_in(clean, clean.train.all())) << text;
  }
  EXPECT_EQ(graph_of("30\n" + ring_as("{0} {2} {1}"), "").program(), "% Relations: 100 101 102\n");
  EXPECT_EQ(graph_of(ring_as("e{0}\te{2}\tr{1}"), "", "e100,r101,e102").program(), clean.program());
}

TEST(FactFiles, ColumnsInDoubtAreAskedFor) {
  const Source bought{"facts", ring_as("user{0}\titem{2}\tr{1}")};
  const auto read_as = [&](const GraphLayout& layout) { return Graph({.train = bought, .layout = layout}); };
  EXPECT_TRUE(mentions(message_of<InputError>([&] { return read_as({}); }), "env.columns=head,tail,relation"));
  EXPECT_EQ(read_as({{"head", "tail", "relation"}}).names.relations.size(), 3U);
  EXPECT_EQ(read_as({.infers = false}).names.relations.size(), 30U);
  EXPECT_TRUE(mentions(message_of<InputError>([&] { return read_as({{"head", "tale", "relation"}}); }), "tail"));
  EXPECT_TRUE(mentions(message_of<InputError>([&] { return read_as({{"head", "tail", "skip"}}); }), "one relation"));
}

TEST(FactFiles, ANameMayStartAsACommentDoes) {
  const Graph graph = graph_of("# a\tb\tc\nann\tlikes\tbob\n#ai\ttags\tbob\n%\tlikes\tann\n#ann\tlikes\tcat", "");
  EXPECT_EQ(facts_in(graph, graph.train.all()), "likes(ann,bob) likes('%',ann) tags('#ai',bob) ");
  EXPECT_EQ(facts_in(graph, read_queries({"q", "#ai\ttags\t?\n#bob\ttags\t?"}, graph.names)), "tags('#ai',?) ");
}

TEST(FactFiles, AQueryMayHaveAnotherUnicodeForm) {
  const Graph graph = graph_of("Zoe\u0308\tp\tZo\u00EB", "");
  EXPECT_EQ(facts_in(graph, read_queries({"q", "p(Zo\u00EB,Zoe\u0308)"}, graph.names)), "p(Zo\u00EB,Zo\u00EB) ");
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
        "0,7:p(a,h), p(b,h) -> q(a,b)", "r0:-7.0E-1:p(a,h), p(b,h) -> q(a,b)", "0.7::q(A,B) :- p(A,H), p(B,H).",
        "10;4;0,4;q(X,Y) <= p(X,A), p(Y,A)", "10 4 40% q(X,Y) <= p(X,A), p(Y,A)",
        "10\t4\tNaN\tq(X,Y) <= p(X,A), p(Y,A)", "q(X,Y) <= p(X,A), p(Y,A)",
        "Loading (1 file)\n?a  <p>  ?f  ?b  p  ?f   => ?a  q  ?b\t0,1\t0,4\t0,5\t4\t10\t8\t?a\n1 rules mined.",
        "p(?a,?f) p(?b,?f) => q(?a,?b)", "q(?a,?b) <= p(?a,?f), p(?b,?f)\t0.1", "r0:23498.5:p(a,h), p(b,h) -> q(a,b)",
        "10\t4\t0.4\tq(X,Y) <= p(X,A), p(Y,A)\r\n9\t1\t0.1\tq(X,b) <= \r\n"}) {
    EXPECT_EQ(graph_of("p(a,b).", text).program(), "% Relations: p q\nq(X,Y) :- p(X,A), p(Y,A).\n") << text;
  }
}

TEST(RuleFiles, MinersQuoteNoName) {
  const std::string facts = "ann\tin\tParis,_(Texas\nann\tin\t'Ewa), x\nbob\tis (now)\tA\n#1\tin\tann";
  for (const auto& [rule, read] : {
           std::pair{"in(X,Paris,_(Texas) <= in(X,'Ewa), x)", "in(X,'Paris,_(Texas') :- in(X,'''Ewa), x')"},
           {"is (now)(X,A) <= in(#1,X), in(X,B)", "'is (now)'(X,'A') :- in('#1',X), in(X,Y)"},
           {"born_(in)(X,Y) <= in(X,Y)", "'born_(in)'(X,Y) :- in(X,Y)"},
           {"in(me_myself_i,Y) <= in(Y,ann)", "in(X,X) :- in(X,ann)"},
           {"in(X,Rome,_Italy) <= in(X,ann)", "in(X,'Rome,_Italy') :- in(X,ann)"},
       }) {
    const Graph graph = graph_of(facts, fmt::format("9\t3\t0.33\t{}", rule));
    EXPECT_EQ(graph.names.text(graph.rules.at(0)), read);
  }
  const Graph graph = graph_of(
      facts,
      "Rule\tBody Size\tSupport\n?a  in  'Ewa), x   => ?a  is (now)  A\t9\t3\n?b  in  ?a   => ?a  in  ?b\t-1\t3");
  EXPECT_EQ(graph.names.text(graph.rules.at(0)), "'is (now)'(X,'A') :- in(X,'''Ewa), x')");
  EXPECT_DOUBLE_EQ(graph.rules[0].counts.value_or(RuleCounts{}).confidence(), 1.0 / 3);
  EXPECT_FALSE(graph.rules.at(1).counts);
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
