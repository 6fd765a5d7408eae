from deputy.faults import Json
from deputy.identity import Tier
from deputy.shapes import COUNT, page
from deputy_toolrunner.arguments import InApp, Name, NumberedInApp
from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import SearchInApp, page_in_app
from deputy_toolrunner.rbac.lookups import own_row, reach_existing, refuse_if_used
from deputy_toolrunner.tables import CATEGORIES, PERMISSIONS

_ONE = {"category": CATEGORIES.shape}


class CreateCategory(InApp):
    name: Name


class UpdateCategory(NumberedInApp):
    name: Name | None = None


@operation("GET /wolf/category/list", Tier.REGULAR, tool=True, answers=page(CATEGORIES.shape, "categorys"))
async def list_categories(args: SearchInApp, context: Context) -> Json:
    """List the categories that group an application's permissions."""
    rows, total = await page_in_app(context, CATEGORIES, args, ("name",))
    return {"categorys": rows, "total": total}  # Wolf's spelling


@operation("POST /wolf/category", Tier.ADMIN, Effect.WRITE, tool=True, answers=_ONE)
async def create_category(args: CreateCategory, context: Context) -> Json:
    """Create a category."""
    await reach_existing(context, args.appID)
    return {"category": await context.directory.insert(CATEGORIES, args.given())}


@operation("PUT /wolf/category", Tier.ADMIN, Effect.WRITE, tool=True, answers=_ONE)
async def update_category(args: UpdateCategory, context: Context) -> Json:
    """Rename a category."""
    stored = await own_row(context, CATEGORIES, args)
    return {"category": await context.directory.update(CATEGORIES, stored, args.given("appID"))}


@operation("DELETE /wolf/category", Tier.ADMIN, Effect.WRITE, tool=True, answers=COUNT)
async def delete_category(args: NumberedInApp, context: Context) -> Json:
    """Delete a category that has no permissions."""
    await own_row(context, CATEGORIES, args, is_target=True)
    message = "Permissions are still in this category. Move them first."
    await refuse_if_used(context, "ERR_CATEGORY_REMOVE_DENIED", message, PERMISSIONS, categoryID=args.id)
    return {"count": await context.directory.delete(CATEGORIES, id=args.id)}


async def leave_deleted_categories(directory: Directory) -> None:
    """A permission may be in another application's category, and so outlive it."""
    gone = [change.row["id"] for change in directory.changes if change.table is CATEGORIES]
    left = await directory.find(PERMISSIONS, {"categoryID": {"$in": gone}}, sort=[("appID", 1), ("id", 1)])
    await directory.apply(PERMISSIONS, [Change(PERMISSIONS, row, row | {"categoryID": None}) for row in left])
