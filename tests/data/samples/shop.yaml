# A comment
tables:
  churn:
    pkey: null
    fkeys: {customer_id: customers}
    time_col: date
  customers: {pkey: id}
  orders:
    fkeys:
      customer_id: customers
      shop_id: "shop"
  shop:
    from_keys: true
