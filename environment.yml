# conda env create --file environment.yml && conda activate contest
# The bounds are those of pyproject.toml; a test keeps the two in step.
name: contest
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15  # sncosmo's own dependencies have no wheels beyond 3.14
  - make
  - pip
  - astropy-base>=7.0
  - contourpy>=1.3
  - dask-core>=2025.1
  - distributed>=2025.1
  - hypothesis>=6.120
  - iminuit>=2.30
  - ipykernel>=7.1
  - ipython>=9.7
  - joblib>=1.4
  - jupyterlab>=4.3
  - jupytext>=1.17
  - matplotlib-base>=3.9
  - mypy>=1.15
  - nbconvert-core>=7.16
  - nbval>=0.11
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2
  - papermill>=2.6
  - pytest>=8.3
  - pyyaml>=6.0
  - ruff>=0.11
  - scikit-learn>=1.5
  - scipy>=1.15
  - seaborn-base>=0.13
  - statsmodels>=0.14.4
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip:
      - sncosmo>=2.12
      - --editable .
