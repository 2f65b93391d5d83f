"""Images of several files or several scenes, written from the formats' descriptions."""

import json
import struct
from itertools import product

import numpy as np
import tifffile
import zarr

OME = (
    '<?xml version="1.0"?>'
    '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{}">{}</OME>'
)


def ome_set(folder, images, described_in=None):
    """Write CYX images, given by name, as a file per plane. `described_in` holds the only XML."""

    def describe(name, pixels):
        count, height, width = pixels.shape
        planes = "".join(
            f'<TiffData FirstC="{c}" PlaneCount="1">'
            f'<UUID FileName="{name}_{c}.ome.tif">{name}{c}</UUID></TiffData>'
            for c in range(count)
        )
        return (
            f'<Image Name="{name}"><Pixels DimensionOrder="XYCZT" Type="{pixels.dtype}" SizeZ="1" '
            f'SizeT="1" SizeC="{count}" SizeY="{height}" SizeX="{width}" PhysicalSizeX="0.5" '
            f'PhysicalSizeY="0.5">{planes}</Pixels></Image>'
        )

    folder.mkdir(parents=True, exist_ok=True)
    whole = "".join(describe(*each) for each in images.items())
    if described_in and described_in.endswith(".ome"):
        (folder / described_in).write_text(OME.format("whole", whole))
    for name, pixels in images.items():
        for c, plane in enumerate(pixels):
            file = f"{name}_{c}.ome.tif"
            text = (
                whole
                if described_in in (None, file)
                else f'<BinaryOnly MetadataFile="{described_in}"/>'
            )
            tifffile.imwrite(
                folder / file, plane, description=OME.format(f"{name}{c}", text), metadata=None
            )
    return folder


def summary(channels, **more):
    steps = {"z-step_um": -2.0, "Interval_ms": 1500, "PixelSize_um": 0.5}
    return {"MicroManagerVersion": "2.0.3", "ChNames": channels, **steps, **more}


def micro_manager_stacks(folder, positions, channels, planned_frames=None):
    """Write a file for each position, from 8-bit (t, c, y, x) pixels by the position's name."""
    folder.mkdir(parents=True, exist_ok=True)
    for position, (name, pixels) in enumerate(positions.items()):
        frames, count, height, width = pixels.shape
        sizes = {"Frames": planned_frames or frames, "Channels": count, "Positions": len(positions)}
        listed = [{"Label": label} for label in positions]
        text = json.dumps(summary(channels, Prefix="run", StagePositions=listed, **sizes)).encode()
        content, index = bytearray(40) + text + b" " * (len(text) % 2), []
        for t, c in product(range(frames), range(count)):
            at = len(content)
            index += [c, 0, t, position, at]
            end = at + 162 + height * width
            tags = [(256, 4, 1, width), (257, 4, 1, height), (258, 3, 1, 8), (259, 3, 1, 1)]
            tags += [(262, 3, 1, 1), (273, 4, 1, at + 162), (277, 3, 1, 1), (278, 4, 1, height)]
            tags += [
                (279, 4, 1, height * width),
                (282, 5, 1, end),
                (283, 5, 1, end),
                (296, 3, 1, 1),
            ]
            tags += [(51123, 2, 8, end + 8)]
            following = 0 if (t, c) == (frames - 1, count - 1) else end + 16
            content += struct.pack("<H", 13) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
            content += struct.pack("<I", following) + pixels[t, c].tobytes()
            content += struct.pack("<II", 1, 1) + b'{"a": 1}'
        header = (len(text) + 40 + len(text) % 2, 54773648, len(content), 483765892, 0, 99384722, 0)
        content[:40] = b"II*\0" + struct.pack("<9I", *header, 2355492, len(text))
        content += struct.pack(f"<{2 + len(index)}I", 3453623, len(index) // 5, *index)
        (folder / f"run_MMStack_{name}.ome.tif").write_bytes(content)
    return folder


def micro_manager_planes(folder, pixels, channels):
    """Write (t, z, c, y, x) pixels as "separate image files"."""
    folder.mkdir(parents=True)
    (folder / "metadata.txt").write_text('{"Summary": ' + json.dumps(summary(channels)) + ",")
    tag = [(51123, "s", 0, '{"PixelSizeUm": 0.5}', True)]
    for t, z, c in np.ndindex(pixels.shape[:3]):
        name = f"img_channel{c:03}_position000_time{t:09}_z{z:03}.tif"
        tifffile.imwrite(folder / name, pixels[t, z, c], extratags=tag, metadata=None)
    return folder


def zarr_image(group, pixels, axes, name="", channels=(), steps=()):
    """Fill a group with an image of version 0.4. Channels are (label, colour)."""
    kinds = {"t": {"type": "time", "unit": "minute"}, "c": {"type": "channel"}}
    described = [{"name": a} | kinds.get(a, {"type": "space", "unit": "micrometer"}) for a in axes]
    scale = {"type": "scale", "scale": [1 if axis == "c" else 0.5 for axis in axes]}
    datasets = [{"path": "0", "coordinateTransformations": [scale, *steps]}]
    shown = [{"label": label, "color": color} for label, color in channels]
    multiscale = {"name": name, "axes": described, "datasets": datasets}
    group.attrs.update({"multiscales": [multiscale], "omero": {"channels": shown}})
    return group.create_array("0", data=pixels)


def zarr_plate(path, fields, axes="yx"):
    """Write a well of one field for each picture."""
    wells = [{"path": f"{'ABCDEFGHIJKLMNOP'[at % 16]}/{at // 16 + 1}"} for at in range(len(fields))]
    root = zarr.create_group(path, zarr_format=2, attributes={"plate": {"wells": wells}})
    for well, pixels in zip(wells, fields, strict=True):
        group = root.create_group(well["path"], attributes={"well": {"images": [{"path": "0"}]}})
        zarr_image(group.create_group("0"), pixels, axes)
    return path


def lif(path, images):
    """Write 8-bit images, given by name, as (y, x) or as a tile scan of (field, y, x)."""

    def utf16(text):
        return b"\x2a" + struct.pack("<I", len(text)) + text.encode("utf-16-le")

    elements, blocks = "", b""
    for index, (name, pixels) in enumerate(images.items()):
        sides = "".join(
            f'<DimensionDescription DimID="{code}" NumberOfElements="{size}" Origin="0" '
            f'Length="{(size - 1) * 5e-7}" Unit="m" BitInc="0" BytesInc="{stride}"/>'
            for code, size, stride in zip(
                (1, 2, 10), pixels.shape[::-1], pixels.strides[::-1], strict=False
            )
        )
        elements += (
            f'<Element Name="{name}" UniqueID="{index}"><Data><Image><ImageDescription><Channels>'
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="8" Min="0" Max="255" '
            'NameOfMeasuredQuantity="" Unit="" LUTName="Gray" IsLUTInverted="0" BytesInc="0" '
            f'BitInc="0"/></Channels><Dimensions>{sides}</Dimensions></ImageDescription></Image>'
            f'</Data><Memory Size="{pixels.size}" MemoryBlockID="block{index}"/></Element>'
        )
        head = b"\x2a" + struct.pack("<Q", pixels.size) + utf16(f"block{index}")
        blocks += struct.pack("<II", 0x70, len(head)) + head + pixels.tobytes()
    project = f'<Element Name="project"><Children>{elements}</Children></Element>'
    head = utf16(f'<LMSDataContainerHeader Version="2">{project}</LMSDataContainerHeader>')
    path.write_bytes(struct.pack("<II", 0x70, len(head)) + head + blocks)
    return path


def stk(path, pixels):
    """Write an 8-bit z-stack as MetaMorph does: one page, with the other planes after it."""
    planes, height, width = pixels.shape
    own = struct.pack("<6I", 2, 1, 2458000, 0, 2458000, 0) * planes  # a step, and two dates
    tags = [(256, 4, 1, width), (257, 4, 1, height), (258, 3, 1, 8), (262, 3, 1, 1)]
    tags += [(273, 4, 1, 8), (278, 4, 1, height), (279, 4, 1, height * width)]
    tags += [(33628, 4, 2, 8 + pixels.size + len(own)), (33629, 5, planes, 8 + pixels.size)]
    body = pixels.tobytes() + own + struct.pack("<4I", 0, 0, 1, 0)
    page = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + page + bytes(4))
    return path
