import pyarrow as pa
import pytest

from trumicount_cli.alignments.flow_cell import NO_SPOT, places_of, spots_of, tiles_of


def spots(*names):
    return spots_of(pa.array(names, pa.string()))


@pytest.mark.parametrize("tile", ["A00519:42:HGWMWDMXX:2:1486", "A01:7:123:1:1", "HWUSI-EAS100R:6:73"])
@pytest.mark.parametrize(
    "suffix",
    ["", "_ACGT", "_AAC_ACGT", ":ACGT-TTGA", "#0/1", "/1", ":CELL_AC:UMI_GT:SAMPLE_C:UID_A", " 1:N:0"],
)
def test_names_with_a_spot(tile, suffix):
    # The digits that begin the next name are not part of y.
    found = spots("r1", f"{tile}:30789:200646{suffix}", "7", f"{tile}:0:07")[1::2]
    x, y, _ = places_of(found)
    assert (x.tolist(), y.tolist()) == ([30789, 0], [200646, 7])
    assert len(set(tiles_of(found))) == 1


@pytest.mark.parametrize(
    "name",
    [
        "",
        "::::::",
        "SRR1039508.8900698",
        "ZG3K1:00012:00345",
        "chr1_100_200_0:0:0_1:0:0_1a",
        "a:1:b:1:1101:5",
        "a:1:b:L1:1101:5:6",
        "a:1:b:1:T1:5:6",
        "a:1:b:1:1101:5x:6",
        "a:1:b:1:1101:-5:6",
        "a:1:b:1:1101:5:",
        "a:1:b:1:1101:524288:6",
        "a:1:b:1:1101:5:1000001",
        "a:1:b:1:1101:5:99999999999999999999",
    ],
)
def test_names_without(name):
    assert spots(name).tolist() == [NO_SPOT]
    assert spots(name, "1:1:1:1:1")[0] == NO_SPOT


def test_every_field_before_x_tells_tiles_apart():
    tiles = ["A1:1:F:1:1", "A2:1:F:1:1", "A1:2:F:1:1", "A1:1:G:1:1", "A1:1:F:2:1", "A1:1:F:1:2", "A1:1:1"]
    assert len(set(tiles_of(spots(*(f"{tile}:5:6" for tile in tiles))))) == len(tiles)


def test_instruments():
    old = "M01234 MN00123 NS500668 NB502120 NDX550123_RUO D00360 C00126 SN1083 7001425F HWI-ST1276 HWUSI-EAS1"
    old += " ILLUMINA_0179 SOLEXA2"
    new = "A00519 LH00123 VH00123 K00123 J00123 E00123 ST-E00123 FS10000123 MyLab H0164ALXX140820"
    found = spots(*(f"{name}:1:F:1:1101:5:6" for name in f"{old} {new}".split()))
    assert places_of(found).unpatterned.tolist() == [True] * len(old.split()) + [False] * len(new.split())
