#include "device.h"

#include <cuguard/gtest.h> // the one line that cuguard needs
#include <vector>

struct Grid : testing::Test {
    static const size_t cells = 256;
    float *grid = device_alloc(cells);
    ~Grid() override {
        device_free(grid);
    }
};

TEST_F(Grid, RoundTrip) {
    std::vector<float> in(cells, 1), out(cells);
    upload(grid, in.data(), cells);
    download(out.data(), grid, cells);
    EXPECT_EQ(in, out);
}

TEST_F(Grid, ReadsInterior) {
    std::vector<float> interior(cells - 2);
    download(interior.data(), grid, cells); // bug: the border has no room
}

TEST_F(Grid, ReadsOneRow) {
    std::vector<float> row(16);
    download(row.data(), grid, 16 * sizeof(float)); // bug: bytes, not elements
}

TEST_F(Grid, ReadsLastRow) {
    std::vector<float> row(16);
    download(row.data(), grid + cells - 15, 16); // bug: starts one too late
}

TEST_F(Grid, WritesHalo) {
    std::vector<float> padded(cells + 2);
    upload(grid, padded.data(), padded.size()); // bug: the grid has no halo
}

TEST_F(Grid, WritesCoarseLevel) {
    std::vector<float> coarse(cells / 4);
    upload(grid, coarse.data(), cells); // bug: the fine level's size
}

TEST_F(Grid, Clears) {
    clear(grid, cells + 1); // bug: one too many
}

TEST_F(Grid, ReusesStaging) {
    float *staging = pinned_alloc(cells);
    pinned_free(staging);
    download(staging, grid, cells); // bug: already freed
}

TEST_F(Grid, ReusesScratch) {
    std::vector<float> out(cells);
    float *scratch = device_alloc(cells);
    device_free(scratch);
    download(out.data(), scratch, cells); // bug: already freed
}

TEST_F(Grid, ReleasesScratch) {
    float *scratch = device_alloc(cells);
    device_free(scratch);
    device_free(scratch); // bug: twice
}

TEST_F(Grid, ReleasesView) {
    device_free(grid + 16); // bug: not the start
}
