<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-gguf">
    <comment>GGUF model</comment>
    <magic priority="50">
      <match type="string" offset="0" value="GGUF"/>
    </magic>
    <glob pattern="*.gguf"/>
  </mime-type>
  <mime-type type="application/x-bitlathe-project">
    <comment>Bitlathe project</comment>
    <sub-class-of type="application/json"/>
    <icon name="org.bitlathe.Studio"/>
    <glob pattern="*.bitlathe"/>
  </mime-type>
</mime-info>
