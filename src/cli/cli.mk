GENERATED += $(BUILD)/generated/help.inc

$(BUILD)/generated/help.inc: src/cli/help.txt
	@mkdir -p $(@D)
	sed 's/.*/"&\\n"/' $< > $@
