<?xml version="1.0" encoding="UTF-8"?>
<records>
<record><n>0</n><t>1700000000</t></record>
<record><n>1</n><t>1700000001</t></record>
<record><n>2</n><t>1700000002</t></record>
<record><n>3</n><t>1700000003</t><late>1</late></record>
<record><n>4</n><t>1700000004</t><late>1</late></record>
</records>
