# Written by scripts/generate.py; edit pyproject.toml instead.
name: isel_mlflow
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - filelock>=4.7.0
      - gitpython>=3.2.1,<3.3
      - highspy>=1.16.1
      - jinja2>=3.1.6
      - joblib>=1.6.0
      - liac-arff>=2.5.0
      - matplotlib>=3.11.2
      - mlflow>=3.19.0
      - mslex>=1.3.0
      - narwhals>=2.31.0
      - numba>=0.68.1
      - numpy>=2.5.5
      - openpyxl>=3.1.5
      - optuna>=5.1.0
      - pandas>=3.1.2
      - platformdirs>=4.16.0
      - pulp>=4.4.0
      - pyarrow>=26.0.1
      - pydantic>=2.14.4
      - python-calamine>=0.12.0
      - scikit-learn>=1.9.1
      - scipy>=1.18.1
      - shap>=0.55.0
      - skops>=0.16.0
      - sqlalchemy>=2.1.11
      - threadpoolctl>=3.8.0
      - tqdm>=4.70.2
      - xgboost-cpu>=3.4.1; sys_platform != 'darwin'
      - xgboost>=3.5.1; sys_platform == 'darwin'
