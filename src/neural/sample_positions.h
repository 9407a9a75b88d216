// The positions that the benchmarks search, and that backends are checked on.
#pragma once

#include <array>

namespace salvo {

// The start, then undecided positions of every phase from engine games played for this list. There
// are as many as lc0 has, so that --num-positions has the same range.
inline constexpr std::array kSamplePositions{
    "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1",
    "r2qk2r/p4ppp/2p1b3/2p5/7P/1Pn5/PB1PPP1P/R2QK2R w KQkq - 0 13",
    "7r/1k6/1n2N3/p7/4P3/7p/7K/2R5 b - - 1 46",
    "1b1qr1k1/pQ3ppp/5n2/3Pn3/3Np3/P1P1P1Pb/R3BP2/2B2R1K w - - 0 22",
    "r1bqk2r/ppp2ppp/3p1n2/4n3/2P5/P3P3/1PQN1PPP/R3KBNR b KQkq - 0 9",
    "1r6/6p1/4p2p/4k3/R5K1/6P1/4PP2/8 w - - 7 31",
    "8/8/5b2/p3k3/8/P2K4/6B1/8 b - - 7 61",
    "r2b1rk1/6pp/pn2p3/1p6/8/P7/1P3PPP/RNB1R1K1 w - - 0 18",
    "1Rb2k2/5p1p/6p1/2r3P1/4B2P/6K1/5P2/8 b - - 6 39",
    "r5k1/2pq2p1/2bn1n1p/1p1p4/1P3P2/3BP2P/2QBN1P1/4R1K1 w - - 2 26",
    "r1bq1rk1/pp2ppbp/3p2p1/3N4/2P1P1n1/4B3/PP1QBPPP/2R1K2R w K - 10 13",
    "8/5ppk/1p5p/qP6/8/4P1PP/p4P1K/R2R4 w - - 2 46",
    "4k2r/2r1bpp1/p3pn2/1p2B3/7p/P1NR4/1PP2PPP/2KR4 b k - 2 21",
    "r1bqkb1r/pp1p1ppp/2nn4/2p5/2Bp4/1QP2N2/PP3PPP/RNB2RK1 w kq - 2 8",
    "4rrk1/p5b1/1p4P1/q2pp1N1/P7/2P5/5P2/R2QR1K1 b - - 1 31",
    "4k3/8/3p2p1/3Pp1P1/7P/2K5/8/8 b - - 3 61",
    "r4rk1/pbq1np2/1p3p1p/3P4/2B5/2Q2N2/PP3PPP/R3K2R w KQ - 1 17",
    "8/p3k2p/3r4/3B2p1/2P1K3/7n/PP1R1P2/8 w - - 1 39",
    "1r5r/4k2p/p3pp2/2n1pp2/1PP5/5P2/PN3KPP/2R1R3 w - - 1 26",
    "r1bqk2r/1pp3bp/p2p3n/3P2pP/3NPp2/P7/1PPQ1PP1/2KR1BNR b kq - 2 13",
    "b4r1k/4b2p/8/6p1/2N2P2/P5KP/1PR3P1/8 w - - 0 47",
    "2r1k1r1/pp2pp2/2q4p/2n1P1p1/4NP2/4Q3/PPP3RP/2K1R3 b - - 6 22",
    "rnb1k2r/pppq1pbp/3p1np1/8/1PPN4/2N3P1/P3PPBP/R1BQK2R b KQkq - 0 8",
    "1kr5/pp6/8/3Bq3/4P1RP/P2P4/1P1K1P2/5R2 w - - 1 31",
    "8/8/7R/3k4/4p1P1/4K2P/r7/8 b - - 8 62",
    "r1br2k1/1p3p1p/p1n5/2N1pp2/2P4q/4P3/P1Q1BPPP/3R1RK1 b - - 1 17",
    "8/5p2/3kp1p1/p5P1/P1R2P2/2P3PK/r7/8 w - - 1 39",
    "4r3/pp1b1pk1/6p1/n1NB2Bp/P1n5/2P3P1/5P1P/4R1K1 w - - 5 26",
    "rnbqr1k1/pp4pp/2p2p2/3p4/2P5/1P1P1N2/1BP2PPP/R2Q1RK1 b - - 0 13",
    "8/8/1kn5/3KP3/pp4P1/3N4/8/8 w - - 0 47",
    "r2br1k1/1R3p2/p2Bpn2/1p1p1bpp/3P4/6P1/PP1NPP1P/2R2BK1 w - - 0 21",
    "r1bqk2r/pp3ppp/2nb1n2/1Bpp4/3P4/2N2N2/PPP2PPP/R1BQ1RK1 w kq - 4 8",
    "r7/1p1nk3/2p1pp2/p5B1/P1BP2p1/1KP5/1P3b2/7R w - - 0 31",
    "8/8/3r2k1/1R6/6P1/1p5K/8/8 w - - 5 61",
};

}  // namespace salvo
