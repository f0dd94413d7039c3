//! Files as other systems write them.

use crate::harness::Site;

/// Each product's id, group, title, category and price, and whether it can be offered.
fn catalog(site: &Site) -> Vec<String> {
    let offered = "coalesce(published, true) AND coalesce(in_stock, true)";
    let query = format!(
        "SELECT product_id, group_id, title, category, p.price, {offered} FROM products p LEFT JOIN stock USING (product_id) ORDER BY 1"
    );
    site.sql(&query).lines().map(String::from).collect()
}

fn events(site: &Site) -> Vec<String> {
    let query = "SELECT product_id, kind, order_id, greatest(quantity - returned, 0), shopper IS NOT NULL FROM events ORDER BY order_id, 1, 2";
    site.sql(query).lines().map(String::from).collect()
}

const SHOPIFY_PRODUCTS: &str = "\
Handle,Title,Vendor,Type,Published,Option1 Value,Option2 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,Variant Price,Image Src
tee,Tee,Alder,Tops,true,S,Red,'001,shopify,0,deny,10,a.jpg
tee,,,,,M,Red,,shopify,0,continue,11,
tee,,,,,,,,,,,,b.jpg
cap,Cap,Alder,Hats,true,Default Title,,twice,,0,deny,5,
hat,Hat,Alder,Hats,false,Default Title,,twice,shopify,,deny,6,
";

#[test]
fn shopify_products_and_orders() {
    let site = Site::new();
    site.import("products.csv", SHOPIFY_PRODUCTS).says(&["only a picture: 1", "3 groups", "1 SKUs repeat", "twice"]);
    let expected = [
        "001|tee|Tee - S / Red|Tops|10|f",
        "cap/Default Title|cap|Cap|Hats|5|t",
        "hat/Default Title|hat|Hat|Hats|6|f",
        "tee/M/Red|tee|Tee - M / Red|Tops|11|t",
    ];
    assert_eq!(catalog(&site), expected);

    let orders = "\
Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Billing Name,Cancelled at
#1,Buyer@Example.com,paid,2025-06-01 15:30:00 -0400,1,Old name,9,001,Billed Person,
#1,,,,2,Tee - M / Red,9,,,
#2,,paid,2025-06-02 15:30:00 -0400,1,Cap,5,twice,,
#2,,,,1,Tip,1,,,
#3,buyer@example.com,paid,2025-06-03 15:30:00 -0400,1,Cap,5,,,2025-06-04 09:00:00 -0400
";
    site.import("orders.csv", orders).says(&["matches no product: 1"]);
    let expected_events = [
        "001|purchase|#1|1|t",
        "tee/M/Red|purchase|#1|2|t",
        "cap/Default Title|purchase|#2|1|f",
        "cap/Default Title|purchase|#3|0|t",
    ];
    assert_eq!(events(&site), expected_events);
    assert_eq!(catalog(&site), expected);
    assert_eq!(site.sql("SELECT count(*) FROM shoppers"), "1");
    site.import(
        "inventory.csv",
        "Handle,Title,Option1 Value,SKU,Location,Available\ntee,Tee,S,'001,North,2\ntee,Tee,S,'001,South,0\n",
    );
    assert_eq!(site.sql("SELECT store_id FROM stock WHERE product_id = '001' AND in_stock"), "North");
    let stored = site.dump().to_lowercase();
    assert!(!stored.contains("example.com") && !stored.contains("billed"));
}

#[test]
fn shopify_with_its_newer_headers() {
    let site = Site::new();
    let file = "Title,URL handle,Product category,Type,Published on online store,Status,SKU,Option1 value,Price,Inventory quantity
Tee,tee,Apparel > Tops,,TRUE,Active,t-s,S,10,\n,tee,,,,,t-m,M,10,0\nCap,cap,,Hats,TRUE,Draft,c,,5,3\n";
    site.import("products.csv", file);
    assert_eq!(
        catalog(&site),
        ["c|cap|Cap|Hats|5|f", "t-m|tee|Tee - M|Apparel > Tops|10|f", "t-s|tee|Tee - S|Apparel > Tops|10|t"]
    );
}

#[test]
fn woocommerce_variations_take_after_their_parent() {
    let site = Site::new();
    let file = r#"ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Sale price,Regular price,Categories,Parent
2,variation,,Tee - Red,1,visible,backorder,8,10,,id:1
1,variable,tee,Tee,1,visible,1,,,"Clothing > Tops, Sale",
3,"simple, virtual",song,Song,1,hidden,1,,3,Music,
4,grouped,set,Set,1,visible,1,,,Clothing,
5,simple,cap,Cap,1,visible,0,,5,Hats,
"#;
    site.import("woo.csv", file);
    assert_eq!(
        catalog(&site),
        ["2|tee|Tee - Red|Clothing > Tops|8|t", "cap||Cap|Hats|5|f", "set||Set|Clothing||f", "song||Song|Music|3|f"]
    );
}

#[test]
fn a_magento_variant_is_as_visible_as_its_parent() {
    let site = Site::new();
    let file = r#"sku,store_view_code,product_type,categories,name,product_online,visibility,price,is_in_stock,configurable_variations
t-s,,simple,"Root,Root/Men/Tops",Tee S,1,Not Visible Individually,10,1,
t-s,de,simple,,Hemd S,,,,,
t,,configurable,Root/Men/Tops,Tee,1,"Catalog, Search",10,1,"sku=t-s,size=S"
c-s,,simple,,Cap S,1,Not Visible Individually,5,1,
c,,configurable,Root/Hats,Cap,2,"Catalog, Search",5,1,"sku=c-s,size=S"
"#;
    site.import("magento.csv", file);
    assert_eq!(catalog(&site), ["c-s|c|Cap S|Hats|5|f", "t-s|t|Tee S|Men > Tops|10|t"]);
}

#[test]
fn options_and_feed_columns_become_attributes() {
    let site = Site::new();
    let files = [
        (
            "shopify.csv",
            "Handle,Title,Option1 Name,Option1 Value,Variant SKU,Google Shopping / Gender\nboot,Boot,Size,\"8,5\",a1,female\nboot,,,9,a2,\ncap,Cap,Title,Default Title,a3,\n",
        ),
        (
            "woo.csv",
            "Type,SKU,Name,Regular price,Parent,Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)\nvariable,b,Tee,,,Size,\"S, M\",Gender,Men\nvariation,b1,Tee,5,b,Size,S,,\nvariation,b2,Tee,5,b,Size,,,\n",
        ),
        (
            "magento.csv",
            "sku,store_view_code,product_type,name,additional_attributes,configurable_variations\nc1,,simple,Tee,gender=Women|Men,\nc,,configurable,Tee,,\"sku=c1,size=XS\"\n",
        ),
        ("feed.tsv", "id\ttitle\tsize\tgender\tage_group\nd1\tParka\tXL\tmale\tkids\n"),
        ("lines.jsonl", r#"{"product_id": "e1", "title": "Cell", "attributes": {"battery": "AA"}}"#),
    ];
    for (name, content) in files {
        site.import(name, content);
    }
    let service = site.serve();
    let shown = service.get("/products").ok()["products"].as_array().unwrap().clone();
    let needs = shown.iter().map(|product| format!("{} {}", product["product_id"], product["needs"]).replace('"', ""));
    let expected = [
        "a1 [gender=women,size=8.5]",
        "a2 [gender=women,size=9]",
        "a3 []",
        "b1 [gender=men,size=s]",
        "b2 [gender=men,size=m,size=s]",
        "c1 [gender=men,gender=women,size=xs]",
        "d1 [age=child,gender=men,size=xl]",
        "e1 [battery=aa]",
    ];
    assert_eq!(needs.collect::<Vec<_>>(), expected);
}

#[test]
fn google_merchant_feeds() {
    let site = Site::new();
    let item = "<g:id>a</g:id><title><![CDATA[Tea]]> &amp; Co</title><g:shipping><g:price>4 USD</g:price></g:shipping>\
                <g:price>15.00 USD</g:price><g:availability>out of stock</g:availability><g:item_group_id>g</g:item_group_id>";
    site.import(
        "feed.xml",
        &format!("<rss xmlns:g=\"urn:g\"><channel><title>Feed</title><item>{item}</item></channel></rss>"),
    );
    site.import("feed.tsv", "id\ttitle\timage link\tavailability\tprice\tproduct type\nb\tMug\thttps://shop.example/b.jpg\tin_stock\t3.50 EUR\tHome > Cups\n");
    assert_eq!(catalog(&site), ["a|g|Tea & Co||15|f", "b||Mug|Home > Cups|3.5|t"]);
    site.import(
        "local.tsv",
        "store_code\tid\tavailability\tquantity\tprice\nnorth\ta\tlimited availability\t1\t14.00 USD\n",
    );
    assert_eq!(site.sql("SELECT product_id, in_stock, price FROM stock WHERE store_id = 'north'"), "a|t|14");
}

#[test]
fn analytics_and_research_logs() {
    let site = Site::new();
    let ga4 = r#"{"event_timestamp":"1748791800000000","event_name":"scroll","user_pseudo_id":"1.2","items":[],"event_params":[{"key":"k"}]}
{"event_timestamp":"1748791801000000","event_name":"view_item","user_id":null,"user_pseudo_id":"1.2","ecommerce":{"transaction_id":"(not set)"},"items":[{"item_id":"a","item_name":"Tea"}]}
{"event_timestamp":"1748791802000000","event_name":"purchase","user_id":"u","user_pseudo_id":"1.2","ecommerce":{"transaction_id":"T"},"items":[{"item_id":"a","item_name":"Tea","item_category":"Hot","item_category2":"Leaf","price":2.5,"quantity":"2"},{"item_id":"b"}]}"#;
    site.import("ga4.json", ga4);
    site.import("personalize.csv", "USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE\nu,c,1748791800,Purchase\n");
    site.import("items.csv", "ITEM_ID,PRICE,CATEGORY_L1,CATEGORY_L2,PRODUCT_DESCRIPTION\nc,4,home,cups,A mug\n");
    site.import("rocket.csv", "timestamp,visitorid,event,itemid,transactionid\n1748791800000,7,addtocart,d,\n");
    let rees46 = "event_time,event_type,product_id,category_id,category_code,brand,price,user_id,user_session\n2019-10-01 00:00:00 UTC,view,e,9,home.cups,alder,7,8,s\n";
    site.import("rees46.csv", rees46);
    assert_eq!(
        events(&site),
        ["a|purchase|T|2|t", "b|purchase|T|1|t", "a|view||1|t", "c|purchase||1|t", "d|cart||1|t", "e|view||1|t"]
    );
    assert_eq!(
        catalog(&site),
        ["a||Tea|Hot > Leaf|2.5|t", "b|||||t", "c|||home > cups|4|t", "d|||||t", "e|||home > cups|7|t"]
    );
}

#[test]
fn instacart_files_are_joined() {
    let site = Site::new();
    site.write("shop/orders.csv", "order_id,user_id,eval_set,order_number,order_dow\n10,1,prior,1,0\n11,1,test,2,0\n");
    site.write(
        "shop/order_products__prior.csv",
        "order_id,product_id,add_to_cart_order,reordered\n10,5,1,0\n99,5,1,0\n",
    );
    site.write("shop/products.csv", "product_id,product_name,aisle_id,department_id\n5,Oolong,3,7\n");
    site.write("shop/aisles.csv", "aisle_id,aisle\n3,tea\n");
    site.write("shop/departments.csv", "department_id,department\n7,beverages\n");
    site.ok(&["import", "shop"]).says(&["not in the file of orders: 1"]);
    assert_eq!(
        (catalog(&site), events(&site)),
        (vec!["5||Oolong|beverages > tea||t".into()], vec!["5|purchase|10|1|t".into()])
    );
}

#[test]
fn an_order_file_supplies_the_usual_title_and_price() {
    let site = Site::new();
    let file = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID
1,a,TEAPOT,1,2011-01-01,4.95,17850.0\n2,a,TEAPOT,1,2011-01-02,4.95,\n3,a,TEA POT,9,2011-01-03,3.5,
4,a,damaged,-1,2011-01-04,0,\n5,a,damaged,-1,2011-01-04,0,\n6,a,damaged,-1,2011-01-04,0,\n7,b,Bad debt,1,2011-01-05,-110,\n";
    site.import("retail.csv", file).says(&[
        "3 returns or cancellations",
        "6 rows without a customer",
        "1 customers who bought",
    ]);
    assert_eq!(catalog(&site), ["a||TEAPOT||4.95|t", "b||Bad debt|||t"]);
}
