package warehouse

import (
	"strings"

	"hotpath/internal/events/sink"
)

// amounts are numbers in Segment's specs. In any event, one that first comes as "19.99" gets a numeric column.
var amounts = strings.Fields("revenue value price total subtotal shipping tax discount quantity")

// The events and values in Segment's specs, in snake case. A value has a kind only where the other types
// that teams send for it are mistakes: an order_id may well be a number, and a custom event's value a word.
const (
	ecommerceEvents = `products_searched product_list_viewed product_list_filtered promotion_viewed promotion_clicked
		product_clicked product_viewed product_added product_removed cart_viewed checkout_started checkout_step_viewed
		checkout_step_completed payment_info_entered order_completed order_updated order_refunded order_cancelled
		coupon_entered coupon_applied coupon_denied coupon_removed product_added_to_wishlist
		product_removed_from_wishlist wishlist_product_added_to_cart product_shared cart_shared product_reviewed`
	ecommerceNumbers = `value price total subtotal tax discount quantity`
	ecommerceValues  = `shipping query list_id category products filters sorts promotion_id creative name position product_id
		sku brand variant coupon url image_url cart_id order_id checkout_id affiliation step shipping_method
		payment_method coupon_id coupon_name reason wishlist_id wishlist_name share_via share_message recipient
		review_id review_body rating`

	mobileEvents = `application_installed application_opened application_updated application_backgrounded
		application_crashed application_uninstalled push_notification_received push_notification_tapped
		push_notification_bounced install_attributed deep_link_opened deep_link_clicked`
	mobileValues = `version build previous_version previous_build from_background url referring_application provider action
		campaign_name campaign_medium campaign_source campaign_content campaign_ad_creative campaign_ad_group`

	saasEvents = `account_created account_deleted signed_up signed_in signed_out invite_sent account_added_user
		account_removed_user trial_started trial_ended`
	saasValues = `account_name type first_name last_name email phone username title invitee_email invitee_first_name
		invitee_last_name invitee_role role trial_start_date trial_end_date trial_plan_name`

	videoEvents = `video_playback_started video_playback_paused video_playback_interrupted video_playback_buffer_started
		video_playback_buffer_completed video_playback_seek_started video_playback_seek_completed video_playback_resumed
		video_playback_completed video_playback_exited video_content_started video_content_playing
		video_content_completed video_ad_started video_ad_playing video_ad_completed video_quality_updated`
	videoValues = `session_id content_asset_id content_asset_ids content_pod_id content_pod_ids ad_asset_id ad_pod_id ad_type
		position seek_position total_length bitrate framerate video_player sound full_screen ad_enabled quality method
		livestream asset_id pod_id title description keywords season episode genre program publisher channel
		full_episode airdate pod_position pod_length type load_type quartile startup_time dropped_frames`

	messageEvents = `email_bounced email_delivered email_link_clicked email_marked_as_spam email_opened unsubscribed
		live_chat_conversation_started live_chat_conversation_ended live_chat_message_sent live_chat_message_received
		experiment_viewed`
	messageValues = `email_id email_subject campaign_id campaign_name link_id link_url list_id list_name agent_id agent_name
		agent_username conversation_id conversation_duration message_id message_body experiment_id experiment_name
		variation_id variation_name`

	pageTexts   = `path referrer search title url category keywords`
	commonTexts = `address address_city address_country address_postal_code address_state address_street avatar description
		email name phone website`
	userTexts   = `first_name last_name gender title username company company_name company_industry`
	userValues  = `age birthday created_at plan company_id company_employee_count company_plan`
	groupValues = `created_at employees industry plan`

	contextTexts = `ip locale timezone user_agent channel app_name app_version app_namespace campaign_name campaign_source
		campaign_medium campaign_term campaign_content device_id device_advertising_id device_manufacturer device_model
		device_name device_type device_token library_name library_version location_city location_country
		location_region network_carrier os_name os_version page_path page_referrer page_search page_title page_url
		referrer_type referrer_name referrer_url referrer_link traits_email traits_name`
	contextValues = `active group_id app_build device_ad_tracking_enabled location_latitude location_longitude
		location_speed network_bluetooth network_cellular network_wifi referrer_id screen_density screen_height
		screen_width user_agent_data_brands user_agent_data_mobile user_agent_data_platform`
)

func segmentSpecs() (declared []sink.Declared) {
	const anyKind = 0
	add := func(eventType, event, object string, kind sink.DeclaredKind, keys string) {
		for key := range strings.FieldsSeq(keys) {
			declared = append(declared, sink.Declared{Type: eventType, Event: event, Path: []string{object, key}, Kind: kind})
		}
	}
	addToTracks := func(events string, kind sink.DeclaredKind, keys string) {
		for event := range strings.FieldsSeq(events) {
			add("track", event, "properties", kind, keys)
		}
	}
	addToTracks(ecommerceEvents, sink.DeclaredNumber, ecommerceNumbers)
	addToTracks(ecommerceEvents, anyKind, ecommerceValues)
	addToTracks(mobileEvents, anyKind, mobileValues)
	addToTracks(saasEvents, anyKind, saasValues)
	addToTracks(videoEvents, anyKind, videoValues)
	addToTracks(messageEvents, anyKind, messageValues)
	add("track", "", "properties", sink.DeclaredNumber, "revenue")
	add("track", "", "properties", sink.DeclaredText, "currency")
	add("track", "", "properties", anyKind, strings.Join(amounts, " "))
	add("page", "", "properties", sink.DeclaredText, pageTexts)
	add("screen", "", "properties", sink.DeclaredText, "category")
	add("identify", "", "traits", sink.DeclaredText, commonTexts+" "+userTexts)
	add("identify", "", "traits", anyKind, userValues)
	add("group", "", "traits", sink.DeclaredText, commonTexts)
	add("group", "", "traits", anyKind, groupValues)
	add("", "", "context", sink.DeclaredText, contextTexts)
	add("", "", "context", anyKind, contextValues)
	return declared
}
