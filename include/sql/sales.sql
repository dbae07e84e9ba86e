-- Each order that was kept, with who bought what.
select
    o.order_id, o.order_date, o.quantity, o.total,
    c.id as customer_id, c.region, c.tier,
    p.product_name, p.category
from stg_orders o
join stg_customers c on c.id = o.customer_id
join stg_products p on p.product_id = o.product_id
where o.status <> 'returned'
