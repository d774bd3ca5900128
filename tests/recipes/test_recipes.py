import pytest

from spermorph import taxonomy
from spermorph.errors import RecipeError
from spermorph.recipes.load import built_in, load_recipe, parse_overrides
from spermorph.recipes.members import members

SMIDS = ("Normal", "Abnormal", "NotSperm")
HUSHEM = ("Normal", "AmorphousHead", "TaperedHead", "PyriformHead")


@pytest.mark.parametrize("classes", [taxonomy.CLASSES_18, SMIDS, HUSHEM])
@pytest.mark.parametrize("name", built_in())
def test_every_built_in_recipe_has_a_network_for_every_class(name, classes):
    taught = {label for member in members(load_recipe(name), classes) for group in member.groups for label in group}
    assert taught == set(classes)


def test_two_stage_has_nine_networks_and_no_specialist_for_a_lone_class():
    recipe = load_recipe("two-stage")
    assert len(members(recipe, taxonomy.CLASSES_18)) == 9
    splitter, *specialists = sorted(members(recipe, SMIDS), key=lambda member: "splitter" not in member.name)
    assert splitter.groups == (("Normal", "Abnormal"), ("NotSperm",)) and len(specialists) == 4


@pytest.mark.parametrize(("listed", "fault"), [([], "miss"), (["NotSperm", "Non-Sperm"], "repeat")])
def test_categories_that_miss_or_repeat_a_class_name_it(listed, fault):
    with pytest.raises(RecipeError, match=f"{fault} the class NotSperm"):
        members(load_recipe("two-stage", {"categories.not-sperm": listed}), SMIDS)


def test_overrides_reach_every_network_or_one():
    recipe = load_recipe("best", parse_overrides(["epochs=2", "members.joined.size=48", "balance=0.5"]))
    assert {(net.epochs, net.min_steps) for net in (*recipe.members.values(), recipe.student)} == {(2, 0)}
    assert ([net.size for net in recipe.members.values()], recipe.balance) == ([48, 64, 64], 0.5)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [("epoch=3", "Did you mean epochs"), ("epochs=many", "not 'many'"), ("epochs", "no value")],
)
def test_a_wrong_override_names_the_cause(assignment, message):
    with pytest.raises(RecipeError, match=message):
        load_recipe("quick", parse_overrides([assignment]))
