"""The fixed sentences that nodes output in place of data."""

NO_IMAGES = "The conversation has no images."
IMAGE_MESSAGE = (
    "[The user attached one or more images. A vision model describes them as follows.]\n\n[IMAGE_BLOCK]"
)
REPEATED_CALL = "[This call was made {count} times in a row, with the same result each time.]"
NO_FILE = "There is no such file."
EMPTY_FILE = "The file is empty."
FILE_SAVED = "Saved {path}."
FILE_UNCHANGED = "{path} needed no change."
FILE_NOT_SAVED = "Nothing was saved. {cause}"
CHUNKS_PROCESSED = "Groups of messages processed: {count}."
SCRIPT_RAISED = "The script failed with {cause}"
SERVICE_OFF = "The {service} service is turned off."
NOTHING_FOUND = "The {service} service found nothing."
SERVICE_FAILED = "The {service} service failed. {cause}"
