# The development environment: QGIS, the learning packages and the checks.
name: yolso
channels:
  - conda-forge
dependencies:
  - python=3.12
  - qgis=3.44.7
  - numpy=2.*
  - scipy=1.*
  - shapely=2.*
  - libopenblas  # qgis_process does not start beside PyTorch without it
  - pytorch-cpu=2.10
  - py-opencv=4.13
  - scikit-learn=1.9
  - imagehash=4.*
  - distributed=2026.8
  - pycocotools=2.*
  - pip
