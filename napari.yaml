name: napari-chromacell
display_name: ChromaCell
categories: [Segmentation, Measurement, IO]
contributions:
  commands:
    - id: napari-chromacell.classify
      title: Classify from samples
      python_name: chromacell._napari.widgets.classify.widget:ClassifyWidget
    - id: napari-chromacell.inspect
      title: Inspect cells
      python_name: chromacell._napari.widgets.inspect.widget:InspectWidget
    - id: napari-chromacell.batch
      title: Batch
      python_name: chromacell._napari.widgets.batch.widget:BatchWidget
    - id: napari-chromacell.hue
      title: Segment by hue
      python_name: chromacell._napari.widgets.unsupervised.hue:HueWidget
    - id: napari-chromacell.cluster
      title: Cluster colours
      python_name: chromacell._napari.widgets.unsupervised.cluster:ClusterWidget
    - id: napari-chromacell.read_image
      title: Open an image with its channels, axes and pixel size
      python_name: chromacell._napari.layers.files:image_reader
    - id: napari-chromacell.read_project
      title: Open a project, with its images and all the work on them
      python_name: chromacell._napari.layers.files:project_reader
    - id: napari-chromacell.read_shapes
      title: Open shapes, QuPath GeoJSON or ImageJ ROIs
      python_name: chromacell._napari.layers.files:shapes_reader
    - id: napari-chromacell.write_shapes
      title: Save shapes with their classes
      python_name: chromacell._napari.layers.files:write_shapes_layer
    - id: napari-chromacell.smear
      title: Open a synthetic blood smear
      python_name: chromacell._napari.layers.files:smear
    - id: napari-chromacell.stack
      title: Open a synthetic two-channel stack
      python_name: chromacell._napari.layers.files:stack
    - id: napari-chromacell.immunohistochemistry
      title: Open an immunohistochemistry section
      python_name: chromacell._napari.layers.files:immunohistochemistry
  widgets:
    - { command: napari-chromacell.classify, display_name: Classify from samples, tabify: true }
    - { command: napari-chromacell.inspect, display_name: Inspect cells, tabify: true }
    - { command: napari-chromacell.batch, display_name: Batch, tabify: true }
    - { command: napari-chromacell.hue, display_name: Segment by hue, tabify: true }
    - { command: napari-chromacell.cluster, display_name: Cluster colours, tabify: true }
  readers:
    - command: napari-chromacell.read_image
      accepts_directories: true
      filename_patterns: [
        "*.png", "*.jpg", "*.jpeg", "*.jpe", "*.jfif", "*.bmp", "*.gif", "*.webp", "*.jp2", "*.j2k",
        "*.tif", "*.tiff", "*.btf", "*.tf8", "*.tf2", "*.lsm", "*.stk", "*.zarr", "*.czi", "*.nd2",
        "*.lif", "*.svs", "*.ndpi", "*.qptiff", "*.scn", "*.bif", "*.svslide", "*.dcm", "*.dicom",
        "*.companion.ome", "*.mrxs", "*.vms", "*.vmu",
      ]
    - command: napari-chromacell.read_shapes
      filename_patterns: ["*.geojson", "*.geojson.gz", "*.roi", "*.zip"]
    - command: napari-chromacell.read_project
      filename_patterns: ["*.chromaproj"]
  writers:
    - command: napari-chromacell.write_shapes
      display_name: Shapes with their classes
      layer_types: [shapes]
      filename_extensions: [.geojson]
  sample_data:
    - { command: napari-chromacell.smear, key: smear, display_name: Blood smear (synthetic) }
    - { command: napari-chromacell.stack, key: stack, display_name: Two-channel stack (synthetic) }
    - command: napari-chromacell.immunohistochemistry
      key: immunohistochemistry
      display_name: Immunohistochemistry
