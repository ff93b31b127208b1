<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.bitlathe.Studio</id>
  <name>Bitlathe</name>
  <summary>Quantize GGUF models and see what each tensor lost</summary>
  <developer_name>The Bitlathe authors</developer_name>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT AND GPL-3.0-only</project_license>
  <description>
    <p>
      Bitlathe shrinks language models in the GGUF format. It writes the same bytes as llama-quantize, in a
      fraction of the time, on the processor or on an NVIDIA GPU.
    </p>
    <ul>
      <li>Pick a type for each tensor, or have the types fitted to a size</li>
      <li>Watch the error and the agreement with a reference while it runs</li>
      <li>Look into any tensor, down to a single block</li>
    </ul>
  </description>
  <launchable type="desktop-id">org.bitlathe.Studio.desktop</launchable>
  <provides>
    <binary>bitlathe-studio</binary>
    <mediatype>application/x-gguf</mediatype>
    <mediatype>application/x-bitlathe-project</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
