"""Domains of windows, from the built-in data sets in `public` and from users' files in `user`.

- `windows` and `domain` hold the data. `splits` holds some out, with `overlap` for windows that came ready-cut.
- `scaling` has the scaler. For users' data, `scenario_scaling` chooses one for each domain of a scenario: `survey`
  gathers the statistics without `outliers` and `codes`, and `label_shift` decides from `profiles` and their `mixtures`.
- `metrics` scores predictions. `intervals` and `coverage` say what a score is worth.
"""
