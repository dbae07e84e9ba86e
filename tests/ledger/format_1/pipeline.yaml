pipeline: {name: test}
retention: {undo: 36500d}
sources:
  feed:
    type: csv
    path: in/*.csv
    table: t
    key: [id]
    incremental: {column: at, lookback: 30d}
    columns:
      id: integer
      at: timestamp
      amount: decimal(9,2)
      email: {type: text, mask: hash}
  plain:
    type: csv
    path: in/1.csv
    key: [id]
    columns: {id: integer, at: timestamp, amount: "decimal(9,2)", email: text}
