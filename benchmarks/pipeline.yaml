pipeline: {name: Benchmark}
target: {type: postgresql, url: "${BENCHMARK_URL}"}
sources:
  transactions:
    type: csv
    path: input/*.csv
    table: transactions
    key: [transaction_id]
    columns:
      transaction_id: text
      customer_id: text
      quantity: integer
      amount: decimal(18,2)
      currency: text
      occurred_at: timestamp
      status: text
      note: text
    expect:
      - {type: expect_column_values_to_not_be_null, column: transaction_id}
      - {type: expect_column_values_to_not_be_null, column: customer_id}
      - {type: expect_column_values_to_not_be_null, column: amount}
      - {type: expect_column_values_to_not_be_null, column: occurred_at}
      - {type: expect_column_values_to_be_between, column: quantity, min_value: 1, max_value: 1000}
      - {type: expect_column_values_to_be_in_set, column: currency, value_set: [EUR, USD, GBP, CHF, SEK]}
      - {type: expect_column_values_to_be_in_set, column: status, value_set: [settled, pending, refunded]}
      - {type: expect_column_values_to_match_regex, column: customer_id, regex: "^C[0-9]{6}$"}
