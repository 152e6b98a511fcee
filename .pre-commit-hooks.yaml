- id: ftenv-lock-check
  name: ftenv lock --check
  description: Fails if ftenv.lock is stale or known-bad. Needs no network and no GPU.
  entry: ftenv lock --check
  language: python
  pass_filenames: false
  files: (^|/)(ftenv\.(toml|lock)|py(project|lock)\.toml|\.python-version|(requirements|constraints)[^/]*\.(txt|in)|requirements/.*|[^/]*\.(py|ipynb|sh|slurm|sbatch|ya?ml|json))$
