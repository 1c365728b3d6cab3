<?xml version="1.0"?>
<VOTABLE><RESOURCE><TABLE name="t">
<FIELD name="id" datatype="long"><VALUES null="-1"/></FIELD>
<FIELD name="v" datatype="float" arraysize="2"/>
<FIELD name="b" datatype="boolean"/>
<FIELD name="x" datatype="bit" arraysize="3"/>
<FIELD name="s" datatype="char" arraysize="*"/>
<FIELD name="w" datatype="unicodeChar" arraysize="2"/>
<DATA><TABLEDATA>
<TR><TD>7</TD><TD>1.5 0</TD><TD>T</TD><TD>101</TD><TD>ab</TD><TD>é</TD></TR>
<TR><TD>0x1f</TD><TD>1.5 1</TD><TD>T</TD><TD>101</TD><TD>ab</TD><TD>é</TD></TR>
<TR><TD>-1</TD><TD>1.5 2</TD><TD>T</TD><TD>101</TD><TD>ab</TD><TD>é</TD></TR>
</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>
