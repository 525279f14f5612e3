# The HTML page without its data, as a list of bytes for html/html.c to include.
GENERATED += $(BUILD)/generated/page.bytes

$(BUILD)/generated/page.bytes: $(wildcard src/view/page/*)
	@mkdir -p $(@D)
	src/view/page/assemble > $(@D)/page.html
	@od -An -v -tu1 $(@D)/page.html | sed 's/[0-9][0-9]*/&,/g' > $@
