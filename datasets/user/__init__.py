"""Users' own data -> domains. `loading.load` reads it for training, and `inputs.InputReader` for a trained model.

A table passes through these steps:

1. `folders` finds the files. `table_files` and `headers` read each into `sheets`, which drop the rows that are no data.
2. `tables` joins the sheets, with `numerals` for numbers, `time_columns`, `dates` and `clocks` for times, and
   `stacked` for tables that have a row for each sensor.
3. `recordings` sorts the rows, and `timeline` and `rates` say where each recording ends.
4. `from_tables` reads the `labels`, drops `impostors`, refuses mixed `machines`, and cuts the windows.

Windows that are already cut pass through `array_files`, `axes` and `ready_cut`. `assembly` makes the domains of both.
"""
