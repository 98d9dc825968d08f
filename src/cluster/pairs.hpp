#pragma once

#include "model/cluster.hpp"

// Which nodes to ping, and what the results say about each. No I/O.
namespace ibdoctor::cluster {

using Pair = BySide<std::string>;
using Round = std::vector<Pair>;  // no node is in two of its pairs

// Three rounds at most: a chain through all the nodes, and from each to one far down the list.
std::vector<Round> few_rounds(const Strings& hosts);
std::vector<Round> all_pairs(const Strings& hosts);

// Marks those with under half the usual bandwidth, or over three times the usual latency, for links of their rate.
void mark_slow(std::vector<PairResult>& results);

// Each bad pair again, and each of its ends with a node that has done well. Only a few rounds' worth.
std::vector<Round> second_opinions(const std::vector<PairResult>& results);

// A node is blamed if it did badly with two partners and well with none; otherwise both ends of a bad pair are.
Findings pair_findings(const std::vector<PairResult>& results);

}  // namespace ibdoctor::cluster
