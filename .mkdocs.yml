site_name: napari-chromacell
site_description: Turn a few shapes drawn on a cell image into labelled, measured cells.
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from the web
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            members_order: source
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Tutorials:
      - A folder of smears: tutorial-smears.md
      - A whole slide: tutorial-slide.md
      - A z and time stack: tutorial-stack.md
      - Cells through a film: tutorial-film.md
      - Correct a few, and it learns: tutorial-learning.md
  - Using it:
      - The window: window.md
      - Cells, Check and Run: inspect.md
      - Projects: projects.md
      - Cells: cells.md
      - Teaching where cells end: teaching.md
      - Measurements: measurements.md
      - Proofreading and types: review.md
      - Tracking: tracking.md
      - Folders and slides: batch.md
      - Clusters: clusters.md
      - Limits: limits.md
  - Methods:
      - The default classifier: classifier.md
      - The published methods: published-methods.md
      - Measured figures: figures.md
  - Reference:
      - Python: python.md
      - The command: command.md
      - Files: files.md
      - The model file: model-file.md
      - Changelog: changelog.md
  - Contributing: contributing.md
