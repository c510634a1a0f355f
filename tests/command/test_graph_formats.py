"""METIS and GML files."""

import gzip

import networkx as nx
import pytest
from support import cells, info, refusal, rows, write

PATH = {("1", "2"): 3, ("2", "1"): 3, ("2", "4"): 0.5, ("4", "2"): 0.5}


@pytest.mark.parametrize(
    "text",
    [
        "5 2 1\n2 3\n1 3 4 0.5\n\n2 0.5\n\n",
        "% a path\r\n5 2 001\r\n 2\t3 \r\n% here\r\n1 3 4 0.5\r\n\r\n2 0.5",
        "5 2 11 0\n7 2 3\n7 1 3 4 0.5\n7\n7 2 0.5\n7\n",
        "5 2 111 2\n9 8 7 2 3\n9 8 7 1 3 4 0.5\n9 8 7\n9 8 7 2 0.5\n9 8 7\n",
    ],
)
def test_metis(text):
    assert cells(write("g.graph", text)) == PATH
    assert info(write("g.metis.gz", gzip.compress(text.encode())))["rows"] == "5"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no data"),
        ("a b\n", "--format table"),
        ("2 1\n2\n3\n", 'line 3: "3" is no vertex'),
        ("2 1 1\n2 1\n1\n", "line 3: the header promises a weight"),
        ("3 2 1\n2 1\n1 1 3 -1\n2 -1\n", "line 3: the value -1 is negative"),
        ("2 1 1\n2 1\n1 5\n", "two weights"),
        ("3 2\n2\n1 3\n", "cut short"),
        ("2 1\n2\n1\n1\n", "line 4"),
        ("3000000000 1\n", "at most"),
    ],
)
def test_bad_metis(text, words):
    assert words in refusal("communities", write("g.graph", text))


def test_gml_as_networkx_writes_it():
    edges = {("Zoë & [co]", 'the "€" 😀'): 2.5, ('the "€" 😀', "# 3"): 1}
    graph = nx.Graph([(*ends, {"weight": weight, "more": {"id": 7}}) for ends, weight in edges.items()])
    graph.add_node("alone")
    nx.write_gml(graph, "g.gml")
    assert cells("g.gml") == edges
    assert [row["id"] for row in rows("communities", "g.gml")] == list(graph)


@pytest.mark.parametrize("label", ['label "a"', ""])
def test_gml_ids_are_numbers_unless_all_labels_differ(label):
    text = f'by "me"\ngraph\n[edge[source 7 target 9 value 2]# late\nnode[id 9 {label}]node[label "a" id 7]]'
    assert cells(write("g.gml", text)) == {("7", "9"): 2}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("node [ id 1 ] ]", "no other node has"),
        ("edge [ source 1 target 2 ] ]", "which no node has"),
        ("edge [ source 1 ] ]", "needs a source and a target"),
        ("edge [ source 1 target 1 weight heavy ] ]", "not a number"),
        ("edge [ source 1 target 1 weight -1 ] ]", "negative"),
        ('node [ id 2 label "open ] ]', "never closed"),
        ("node [ id 2 label two words ] ]", "in quotes"),
        ("node [ id 2 ]", "cut short"),
        ("] graph [ ]", "second graph"),
        ("x [ " * 64, "64 levels"),
    ],
)
def test_bad_gml(line, words):
    message = refusal("communities", write("g.gml", f"graph [ node [ id 1 ]\n{line}\n"))
    assert "line 2" in message
    assert words in message


@pytest.mark.parametrize(("name", "text"), [("g.gml", "graph[node[id 1]node[id 2]]"), ("g.graph", "2 0\n")])
def test_graphs_without_edges(name, text):
    assert [row["community"] for row in rows("communities", write(name, text))] == ["0", "1"]
    assert "leave out --columns" in refusal("info", name, "--columns", "1,2", code=2)
    assert "one list of vertices" in refusal("communities", name, "--bipartite")


def test_metis_edges_need_both_ends():
    assert "at only one" in refusal("info", write("g.graph", "4 2\n2\n3\n4\n1\n"))


def test_gml_names_text_values_and_parallel_edges():
    text = """graph [ multigraph 1 node [ id 0 name "a" ] node [ id 1 name "b" ]
        edge [ source 1 target 0 value "friend" weight 2 ] edge [ source 0 target 1 value "kin" ] ]"""
    assert cells(write("g.gml", text), "--repeats", "sum") == {("a", "b"): 3}


@pytest.mark.parametrize(
    "text", ["from,to\na,b\n", "name,dst,src\ne,b,a\n", "Source,Target,Type,Id\na,b,Directed,0\n"]
)
def test_headers_of_edge_lists(text):
    assert cells(write("g.csv", text)) == {("a", "b"): 1}


GEPHI = """graph
[
  Creator "Gephi"
  directed 1
  node
  [
    id Jean Valjean
    label "The "Mayor" [24601]"
    graphics
    [
      x -1.5
      fill "#999999"
    ]
    Id "7"
  ]
  node
  [
    id 2
    label "Fantine"
  ]
  node
  [
    id Mme. T
    label "R&amp;D"
  ]
  edge
  [
    id 0
    source Jean Valjean
    target 2
    value 3.0
    directed 1
    Source "a novel"
  ]
  edge
  [
    id 1
    source 2
    target Mme. T
    value 2.0
    directed 0
  ]
]
"""


def test_gml_as_gephi_writes_it():
    assert cells(write("g.gml", GEPHI)) == {
        ('The "Mayor" [24601]', "Fantine"): 3,
        ("Fantine", "R&amp;D"): 2,
        ("R&amp;D", "Fantine"): 2,
    }


@pytest.mark.parametrize("between", [" ", "\t"])
def test_sif_has_several_targets_and_lone_vertices(between):
    path = write("g.sif", "a pp b c\nd\n\nb pd c\na pd b\n".replace(" ", between))
    assert set(cells(path)) == {("a", "b"), ("a", "c"), ("b", "c")}
    assert [row["id"] for row in rows("communities", path)] == list("abcd")
    assert info(write("g.txt", "cell wall\tpp\tb\n"), "--format", "sif")["rows"] == "2"
    assert "line 2: a SIF line" in refusal("info", write("g.sif", "a pp b\na b\n"))
