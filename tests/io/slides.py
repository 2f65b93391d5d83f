"""Small slides in each scanner's layout, written from the formats' descriptions."""

import struct
from itertools import product

import imagecodecs
import numpy as np
import tifffile
from PIL import Image as Picture
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from tests import scenes

TILE = 64
JPEG = {"tile": (TILE, TILE), "compression": "jpeg", "metadata": None}
LABEL = np.full((48, 48, 3), (200, 0, 0), np.uint8)


def specimen(rows=2, columns=3):
    return scenes.picture(0, (rows * TILE, columns * TILE))


def tiles_of(pixels, side=TILE):
    corners = product(range(0, pixels.shape[0], side), range(0, pixels.shape[1], side))
    return [np.ascontiguousarray(pixels[y : y + side, x : x + side]) for y, x in corners]


def _write_encoded(tiff, tiles, shape, side=TILE, **options):
    tiff.write(iter(tiles), shape=shape, dtype="u1", **JPEG | {"tile": (side, side)} | options)


def _aperio_text(pixels):
    return f"Aperio Image Library v10.0.51\n{pixels.shape[1]}x{pixels.shape[0]} |MPP = 0.25"


def aperio_jpeg(folder, pixels):
    """Its second tile is left out."""
    tiles = [*map(imagecodecs.jpeg8_encode, tiles_of(pixels))]
    tiles[1] = b""
    with tifffile.TiffWriter(path := folder / "jpeg.svs") as tiff:
        _write_encoded(tiff, tiles, pixels.shape, description=_aperio_text(pixels))
        tiff.write(pixels[::4, ::4], metadata=None, description="Aperio Image Library\nthumbnail")
        tiff.write(
            LABEL, metadata=None, subfiletype=1, description="Aperio Image Library\nlabel 48"
        )
    return path


def aperio_ycbcr(folder, pixels, side=TILE):
    """Its JPEG 2000 tiles hold YCbCr, though the TIFF tag says RGB."""
    matrix = np.array([(0.299, 0.587, 0.114), (-0.1687, -0.3313, 0.5), (0.5, -0.4187, -0.0813)])
    stored = np.rint(pixels @ matrix.T + (0, 128, 128)).astype(np.uint8)
    return _aperio_j2k(folder / "ycbcr.svs", stored, 33003, side)


def aperio_rgb(folder, pixels):
    return _aperio_j2k(folder / "rgb.svs", pixels, 33005, TILE)


def _aperio_j2k(path, stored, compression, side):
    tiles = (
        imagecodecs.jpeg2k_encode(tile, codecformat="j2k", mct=False)
        for tile in tiles_of(stored, side)
    )
    with tifffile.TiffWriter(path) as tiff:
        options = {"compression": compression, "photometric": "rgb"}
        _write_encoded(tiff, tiles, stored.shape, side, description=_aperio_text(stored), **options)
    return path


def philips(folder, pixels):
    """Its second tile is left out."""
    tiles = [*map(imagecodecs.jpeg8_encode, tiles_of(pixels))]
    tiles[1] = b""
    return philips_of_tiles(folder / "philips.tiff", tiles, pixels.shape)


def philips_of_tiles(path, tiles, shape, side=TILE):
    def array(name, kind, content):
        inner = f'<Array><DataObject ObjectType="{kind}">{content}</DataObject></Array>'
        return f'<Attribute Name="{name}" PMSVR="IDataObjectArray">{inner}</Attribute>'

    size = '<Attribute Name="DICOM_PIXEL_SPACING">"0.00025" "0.00025"</Attribute>'
    levels = array("PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE", "PixelDataRepresentation", size)
    image = f'<Attribute Name="PIM_DP_IMAGE_TYPE">WSI</Attribute>{size}{levels}'
    images = array("PIM_DP_SCANNED_IMAGES", "DPScannedImage", image)
    text = f'<?xml version="1.0"?><DataObject ObjectType="DPUfsImport">{images}</DataObject>'
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        _write_encoded(tiff, tiles, shape, side, description=text, software="Philips DP v1.0")
    return path


def _overlapping(pixels, overlap):
    """Give a grid of 2 × 3 tiles, each of which repeats the edge of the last."""
    starts = [range(0, count * (TILE - overlap), TILE - overlap) for count in (2, 3)]
    return np.vstack(
        [np.hstack([pixels[y : y + TILE, x : x + TILE] for x in starts[1]]) for y in starts[0]]
    )


def ventana(folder, pixels):
    def xmp(text):
        return [(700, "B", len(text), text.encode(), True)]

    # Tiles are numbered in a snake, from the bottom left.
    pairs = [("RIGHT", *pair) for pair in ((1, 2), (2, 3), (6, 5), (5, 4))]
    pairs += [("UP", low, 7 - low) for low in (1, 2, 3)]
    joints = "".join(
        f'<TileJointInfo FlagJoined="1" Confidence="100" Direction="{way}" Tile1="{a}" Tile2="{b}" '
        f'OverlapX="{16 * (way == "RIGHT")}" OverlapY="{16 * (way == "UP")}"/>'
        for way, a, b in pairs
    )
    area = f'AOIScanned="1" NumRows="2" NumCols="3" Width="{TILE}" Height="{TILE}"'
    stitching = (
        f'<EncodeInfo><SlideStitchInfo><ImageInfo {area} Pos-X="0" Pos-Y="0">{joints}</ImageInfo>'
        '</SlideStitchInfo><AoiOrigin><AOI0 OriginX="0" OriginY="0"/></AoiOrigin></EncodeInfo>'
    )
    with tifffile.TiffWriter(path := folder / "ventana.bif", bigtiff=True) as tiff:
        scanner = xmp('<iScan Magnification="40" ScanRes="0.25"/>')
        tiff.write(LABEL, description="Label_Image", extratags=scanner, **JPEG)
        scan = _overlapping(pixels, 16)
        tiff.write(scan, description="level=0 mag=40", extratags=xmp(stitching), **JPEG)
    return path


def trestle(folder, pixels):
    options = {
        "software": "MedScan",
        "description": "OverlapsXY= 16 16",
        "resolution": (0.25, 0.25),
    }
    tifffile.imwrite(path := folder / "trestle.tif", _overlapping(pixels, 16), **options, **JPEG)
    return path


def leica(folder, pixels, regions=1):
    def image(page, shape, nanometres, offset):
        size = f'sizeX="{shape[1]}" sizeY="{shape[0]}"'
        return (
            f'<image name="image_{page}"><creationDate>2020</creationDate>'
            f'<device model="SCN400" version="1"/><pixels {size}>'
            f'<dimension {size} r="0" ifd="{page}"/></pixels>'
            f'<view sizeX="{shape[1] * nanometres}" sizeY="{shape[0] * nanometres}" '
            f'offsetX="{offset}" offsetY="{offset}"/><scanSettings><objectiveSettings>'
            "<objective>40</objective></objectiveSettings><illuminationSettings>"
            "<numericalAperture>1</numericalAperture>"
            "<illuminationSource>brightfield</illuminationSource></illuminationSettings>"
            "</scanSettings></image>"
        )

    images = [image(0, LABEL.shape, 5000, 0)]
    images += [image(page, pixels.shape, 250, 64_000 * page) for page in range(1, regions + 1)]
    text = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="240000" sizeY="240000">{"".join(images)}</collection></scn>'
    )
    with tifffile.TiffWriter(path := folder / "leica.scn", bigtiff=True) as tiff:
        tiff.write(LABEL, description=text, **JPEG)
        for _ in range(regions):
            tiff.write(pixels, resolution=(4e4, 4e4), resolutionunit="centimeter", **JPEG)
    return path


def mirax(folder, pixels):
    """Its second tile is left out, and so is a row of its canvas above the scan."""
    (path := folder / "mirax.mrxs").write_bytes(imagecodecs.jpeg8_encode(LABEL))
    (data := folder / "mirax").mkdir()
    columns = pixels.shape[1] // TILE
    content, items = b"", []
    for index, tile in enumerate(map(imagecodecs.jpeg8_encode, tiles_of(pixels))):
        if index != 1:
            items += [columns + index, len(content), len(tile), 0]
            content += tile
    (data / "Data0000.dat").write_bytes(content)
    start = len(head := b"01.02slide")
    # Two roots, the record of the one level, its empty first page, and its page of tiles.
    numbers = [start + 8, start + 8, start + 12, 0, start + 20, len(items) // 4, 0, *items]
    (data / "Index.dat").write_bytes(head + struct.pack(f"<{len(numbers)}i", *numbers))
    (data / "Slidedat.ini").write_text(
        f"[GENERAL]\nSLIDE_VERSION=01.03\nSLIDE_ID=slide\nIMAGENUMBER_X={columns}\n"
        f"IMAGENUMBER_Y={pixels.shape[0] // TILE + 1}\nOBJECTIVE_MAGNIFICATION=40\n"
        "[HIERARCHICAL]\nHIER_COUNT=1\nNONHIER_COUNT=0\nINDEXFILE=Index.dat\n"
        "HIER_0_NAME=Slide zoom level\nHIER_0_COUNT=1\nHIER_0_VAL_0_SECTION=LEVEL\n"
        "[DATAFILE]\nFILE_COUNT=1\nFILE_0=Data0000.dat\n"
        "[LEVEL]\nIMAGE_CONCAT_FACTOR=0\nOVERLAP_X=0\nOVERLAP_Y=0\nIMAGE_FORMAT=JPEG\n"
        "MICROMETER_PER_PIXEL_X=0.25\nMICROMETER_PER_PIXEL_Y=0.25\nIMAGE_FILL_COLOR_BGR=16777215\n"
        f"DIGITIZER_WIDTH={TILE}\nDIGITIZER_HEIGHT={TILE}\n"
    )
    return path


def hamamatsu(folder, pixels):
    """Write an index, and the plain JPEG files that it lists."""
    for name, picture in (("scan", pixels), ("map", pixels[::8, ::8]), ("outside", LABEL)):
        options = {"quality": 95, "subsampling": 0, "restart_marker_rows": 1}
        Picture.fromarray(picture).save(folder / f"{name}.jpg", **options)
    (path := folder / "slide.vms").write_text(
        "[Virtual Microscope Specimen]\nNoLayers=1\nNoJpegColumns=1\nNoJpegRows=1\n"
        "ImageFile=scan.jpg\nMapFile=map.jpg\nMacroImage=outside.jpg\n"
        f"PhysicalWidth={250 * pixels.shape[1]}\nPhysicalHeight={250 * pixels.shape[0]}\n"
    )
    return path


def dicom(folder, pixels, name="slide", suffix=".dcm"):
    """Write a file for the label and for each of two levels. Give the finest level's."""
    series = uid.generate_uid()
    parts = {
        "label": (LABEL, "ORIGINAL LABEL NONE", 48, 20),
        "coarse": (pixels[::2, ::2], "DERIVED VOLUME RESAMPLED", TILE // 2, 0.5),
        "fine": (pixels, "ORIGINAL VOLUME NONE", TILE, 0.25),
    }
    for part, (picture, kind, side, size) in parts.items():
        file, measures, shared = Dataset(), Dataset(), Dataset()
        file.ensure_file_meta()
        file.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        file.SOPClassUID, file.SOPInstanceUID = (
            uid.VLWholeSlideMicroscopyImageStorage,
            uid.generate_uid(),
        )
        file.SeriesInstanceUID, file.DimensionOrganizationType = series, "TILED_FULL"
        file.ImageType = kind.replace(" ", " PRIMARY ", 1).split()
        file.TotalPixelMatrixRows, file.TotalPixelMatrixColumns, file.SamplesPerPixel = (
            picture.shape
        )
        file.Rows = file.Columns = side
        file.BitsAllocated, file.BitsStored, file.HighBit = 8, 8, 7
        file.PixelRepresentation = file.PlanarConfiguration = 0
        file.PhotometricInterpretation = "YBR_FULL_422"
        measures.PixelSpacing = [size / 1000] * 2
        shared.PixelMeasuresSequence, file.SharedFunctionalGroupsSequence = [measures], [shared]
        tiles = [*map(imagecodecs.jpeg8_encode, tiles_of(picture, side))]
        file.NumberOfFrames, file.PixelData = len(tiles), encapsulate(tiles)
        file.save_as(path := folder / f"{name}-{part}{suffix}", enforce_file_format=True)
    return path
