<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/ferry/test">
    <file alias="text">resource-a.txt</file>
  </gresource>
</gresources>
