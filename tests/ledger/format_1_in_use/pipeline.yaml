pipeline: {name: test}
retention: {undo: 36500d}
sources:
  orders:
    type: csv
    path: in/orders/*.csv
    table: orders
    key: [id]
    order_by: at
    lake: lake
    deletes: {column: op, action: hard}
    columns:
      id: integer
      at: timestamp
      amount: decimal(9,2)
      email: {type: text, mask: hash}
      op: text
  events:
    type: csv
    path: in/events/*.csv
    table: events
    mode: append
    on_changed_file: replace
    columns: {name: text, n: integer}
  prices:
    type: csv
    path: "in/prices/{{ ds }}.csv"
    table: prices
    mode: history
    key: [id]
    columns: {id: integer, price: integer}
  accounts:
    type: csv
    path: in/accounts/*.csv
    table: accounts
    mode: history
    key: [id]
    order_by: at
    deletes: {column: op}
    columns: {id: integer, at: timestamp, plan: text, op: text}
  stock:
    type: csv
    path: "in/stock/{{ ds }}.csv"
    table: stock
    mode: history
    key: [id]
    deletes: {absent: true}
    columns: {id: integer, units: integer}
