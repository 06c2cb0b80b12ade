PACKAGES += libdeflate liblzma libzstd libxxhash
