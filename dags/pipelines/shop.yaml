pipeline:
  name: Shop
  description: Orders, customers and products, joined and summed in SQL.
  owner: data-team

sources:
  customers:
    type: json
    path: include/sample_data/customers.json
    key: [id]
    mode: replace
  products:
    type: csv
    path: include/sample_data/products.csv
    key: [product_id]
    columns:
      base_price: decimal(10,2)
      in_stock: boolean
  orders:
    type: csv
    path: include/sample_data/orders.csv
    columns:
      customer_id: {type: integer, required: true, references: customers.id}
      product_id: {type: integer, required: true, references: products.product_id}
      unit_price: decimal(10,2)
      discount_pct: decimal(4,1)
      total: {type: "decimal(12,2)", compute: "round(quantity * unit_price * (100 - discount_pct) / 100, 2)"}

cleaning:
  null_synonyms: ["", "-", N/A]
  text_standardization:
    - {column: region, case: title}
    - {column: status, case: lower}

deduplication:
  orders: {method: window, partition_by: order_id, order_by: order_date}

transforms:
  - name: sales
    file: sales.sql
    expect:
      - {type: expect_column_values_to_be_between, column: total, min_value: 0}
  - name: sales_by_region
    sql: select region, count(*) as orders, sum(total) as revenue from sales group by region

load:
  tables:
    - {name: sales, primary_key: order_id, not_null: [region, category], indexes: [order_date]}
    - {name: sales_by_region, primary_key: region}

quality:
  duplicate_check_keys:
    orders: order_id
    customers: email
