pipeline:
  name: Payments
  owner: data-team

sources:
  transactions:
    description: The shop's daily transactions. Files may come twice, or again with corrections.
    type: csv
    path: include/sample_data/transactions/*.csv
    schedule: "0 2 * * *"
    table: transactions
    mode: upsert
    key: [transaction_id]
    columns:
      transaction_id: text
      customer_id: {type: text, required: true}
      quantity: {type: integer, required: true}
      unit_price: {type: "decimal(18,2)", required: true}
      currency: {type: text, required: true}
      occurred_at: {type: timestamp, required: true, from: TransactionTimestamp}
      amount: {type: "decimal(18,2)", compute: quantity * unit_price}
      occurred_on: {type: date, compute: date(occurred_at)}
    suite: transactions
