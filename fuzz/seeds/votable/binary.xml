<?xml version="1.0"?>
<VOTABLE><RESOURCE><TABLE name="t">
<FIELD name="id" datatype="long"><VALUES null="-1"/></FIELD>
<FIELD name="v" datatype="float" arraysize="2"/>
<FIELD name="b" datatype="boolean"/>
<FIELD name="x" datatype="bit" arraysize="3"/>
<FIELD name="s" datatype="char" arraysize="*"/>
<FIELD name="w" datatype="unicodeChar" arraysize="2"/>
<DATA><BINARY><STREAM encoding="base64">AAAAAAAAAAc/wAAAQOAAAFSgAAAAAmFiAOkAAAAAAAAAAAAIP8AAAEEAAABUoAAAAAJhYgDpAAD//////////z/AAAC/gAAAVKAAAAACYWIA6QAA</STREAM></BINARY></DATA></TABLE></RESOURCE></VOTABLE>
